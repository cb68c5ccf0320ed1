declare namespace TreeWalker {
  /** A parsed NAME_trees.json. */
  interface Model {
    readonly objective: string;
    readonly n_features: number;
    readonly n_classes?: number;
    readonly feature_names?: readonly string[];
  }

  /** `null` and NaN are missing. Text is the name of a category. */
  type Value = number | boolean | string | null;

  /** Values in column order, or keyed by feature name. */
  type Row = readonly Value[] | Float64Array | Float32Array | Readonly<Record<string, Value>>;

  function load(url: string | URL): Promise<Model>;

  /** LightGBM's raw score. For a model of several classes, call `score<number[]>`. */
  function score<T extends number | number[] = number>(model: Model, features: Row): T;

  /** The raw score after the model's link. For a model of several classes, call `predict<number[]>`. */
  function predict<T extends number | number[] = number>(model: Model, features: Row): T;

  function sigmoid(x: number): number;
}

export = TreeWalker;
export as namespace TreeWalker;
