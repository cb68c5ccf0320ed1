// Stands in for a page: runs before the walker, and calls it as a page would.
// Numbers cross in ArrayBuffers, because JSON is slow and loses -0, NaN and Infinity.
(function () {
  "use strict";

  const texts = new Map();
  const models = new Map();
  const loaded = new Map();
  const { parse, stringify } = JSON;
  let input, output;

  // A walker may wrap the name that it is given in a path, a suffix or a query.
  globalThis.fetch = async (url) => {
    const text = [...texts].find(([key]) => String(url).includes(key))?.[1];
    return {
      ok: text !== undefined,
      status: text ? 200 : 404,
      headers: { get: (name) => (/^content-type$/i.test(name) ? "application/json" : null) },
      text: async () => text,
      json: async () => parse(text),
    };
  };

  const FORMS = {
    list: (row) => row,
    nulls: (row) => row.map((value) => (Number.isNaN(value) ? null : value)),
    typed: (row) => Float64Array.from(row),
    short: (row) => row.slice(1),
    named: (row, model) =>
      Object.fromEntries(
        model.feature_names.map((name, i) => [name, model.category_names?.[i]?.[row[i]] ?? row[i]]).reverse(),
      ),
  };

  function describe(thrown) {
    try {
      return String(thrown).slice(0, 300).replace(/[\r\n]+/g, " ");
    } catch {
      return "something that cannot be shown";
    }
  }

  function changed(given, row) {
    if (given.length !== row.length) return true;
    for (let i = 0; i < row.length; i++) {
      const now = given[i], before = row[i];
      if (now !== before && (now === now || before === before)) return true;
    }
    return false;
  }

  // Writes the walker's answer into `output`, or returns what was wrong with it.
  function call(method, model, row, form, classes, index) {
    const copy = row.slice();
    let answer;
    try {
      answer = TreeWalker[method](model, form(copy, model));
    } catch (thrown) {
      return `throws ${describe(thrown)}`;
    }
    if (changed(copy, row)) return "changes the row that it is given";
    if (classes === 1) {
      if (typeof answer !== "number") return `returns ${answer === null ? "null" : typeof answer}, not a number`;
      output[index] = answer;
      return null;
    }
    if (answer?.length !== classes) return `does not return ${classes} numbers, one for each class`;
    for (let k = 0; k < classes; k++) {
      if (typeof answer[k] !== "number") return `returns a list that holds ${typeof answer[k]}, not numbers`;
      output[index * classes + k] = answer[k];
    }
    return null;
  }

  function doubles(length) {
    // Pushing fractions makes the engine store bare doubles with no holes, which is far quicker to copy.
    const row = [];
    while (row.length < length) row.push(0.5);
    return row.fill(0);
  }

  function rowAt(index, width) {
    const row = doubles(width);
    for (let i = 0; i < width; i++) row[i] = input[index * width + i];
    return row;
  }

  // A fresh object with true counts, so that a walker may cache on it or loop to n_trees.
  function oneIteration(model, tree, classes) {
    const key = model.layout === "extended" ? "forest" : "trees";
    const first = tree - (tree % classes);
    const trees = model[key].slice(first, first + classes);
    const nodes = trees.reduce((sum, one) => sum + (one.nodes ? one.nodes.length / 5 : one.length / 4), 0);
    const counts = Object.entries({ n_trees: classes, n_nodes: nodes }).filter(([name]) => name in model);
    return { ...model, ...Object.fromEntries(counts), [key]: trees };
  }

  const commands = {
    methods() {
      if (typeof TreeWalker === "undefined" || TreeWalker === null) return [];
      return ["score", "predict", "sigmoid", "load"].filter((name) => typeof TreeWalker[name] === "function");
    },

    startLoad(key) {
      loaded.set(key, "never finishes");
      (async () => TreeWalker.load(key))().then(
        (model) => (models.set(key, model), loaded.set(key, null)),
        (thrown) => loaded.set(key, `throws ${describe(thrown)}`),
      );
    },

    loadProblem: (key) => loaded.get(key),

    rows(key, method, form, count, width, classes) {
      for (let index = 0; index < count; index++) {
        const problem = call(method, models.get(key), rowAt(index, width), FORMS[form], classes, index);
        if (problem) return [index, problem];
      }
      return null;
    },

    // A row that the walker fails on keeps its NaN, which equals no score.
    treeByTree(key, firstTree, starts, width, classes) {
      for (let t = 0; t + 1 < starts.length; t++) {
        const model = oneIteration(models.get(key), firstTree + t, classes);
        const row = doubles(width);
        for (let index = starts[t]; index < starts[t + 1]; index++) {
          row[input[2 * index]] = input[2 * index + 1];
          call("score", model, row, FORMS.list, classes, index);
        }
      }
    },

    sigmoid() {
      try {
        input.forEach((raw, index) => {
          const answer = TreeWalker.sigmoid(raw);
          if (typeof answer === "number") output[index] = answer;
        });
      } catch {
        // The remaining answers stay NaN.
      }
    },
  };

  Object.defineProperty(globalThis, "__replay", {
    value: Object.freeze({
      input: (length) => (input = new Float64Array(length)).buffer,
      output: (length) => (output = new Float64Array(length).fill(NaN)).buffer,
      add: (key, text) => void (texts.set(key, text), models.set(key, parse(text))),
      run: (name, args) => stringify(commands[name](...parse(args)) ?? null),
    }),
  });
})();
