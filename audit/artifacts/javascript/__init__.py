"""Running JavaScript as a page does, in Deno."""
