// As much of a browser as walkers are known to touch. Runs before the harness.
(function () {
  "use strict";

  const nothing = () => {};
  const events = { addEventListener: nothing, removeEventListener: nothing, dispatchEvent: () => true };

  class URL {
    constructor(url) {
      this.href = this.pathname = String(url);
      this.searchParams = { get: () => null, set: nothing, append: nothing };
    }
    toString() {
      return this.href;
    }
  }

  Object.assign(globalThis, events, {
    window: globalThis,
    self: globalThis,
    document: { ...events, baseURI: "page.html", currentScript: { src: "tree_walker.js" } },
    location: { href: "page.html", origin: "", pathname: "page.html", search: "" },
    performance: { now: () => Date.now(), mark: nothing, measure: nothing },
    Event: class {},
    CustomEvent: class {},
    URL,
    // The DOM has a TreeWalker of its own, which a walker defined only "if absent" never replaces.
    TreeWalker: function TreeWalker() {},
  });
})();
