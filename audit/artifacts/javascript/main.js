// Deno does not check the permissions of what this file imports by name, so audited code is only ever imported
// by a computed URL.
import { serve } from "../../io/channel.js";
import { answer, sigmoid } from "./calls.js";
import { load, open } from "./loading.js";

// Not awaited: Deno says that it has nothing left to do only once this module has finished.
serve({ open, load, answer, sigmoid });
