// tree_walker.js is a classic script, which exports nothing. To import functions, use tree_walker.mjs.
// The DOM's types already have a global named TreeWalker, so after a script tag, write:
//   import type { Walker } from "./tree_walker.js";
//   const walker = TreeWalker as unknown as Walker;
import type * as functions from "./tree_walker.mjs";

export type { Label, Model, Row, Value } from "./tree_walker.mjs";
export type Walker = typeof functions;
