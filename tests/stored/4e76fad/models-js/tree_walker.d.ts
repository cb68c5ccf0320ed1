// The DOM's types already have a global named TreeWalker, so after a script tag, write:
//   const walker = TreeWalker as unknown as typeof import("./tree_walker.js");

/** A parsed NAME_trees.json. */
export interface Model {
  readonly objective: string;
  readonly n_features: number;
  readonly n_classes?: number;
  readonly feature_names?: readonly string[];
}

/** `null` and NaN are missing. Text is the name of a category. */
export type Value = number | boolean | string | null;

/** Values in column order, or keyed by feature name. */
export type Row = readonly Value[] | Float64Array | Float32Array | Readonly<Record<string, Value>>;

export function load(url: string | URL): Promise<Model>;

/** LightGBM's raw score. For a model of several classes, call `score<number[]>`. */
export function score<T extends number | number[] = number>(model: Model, features: Row): T;

/** The raw score after the model's link. For a model of several classes, call `predict<number[]>`. */
export function predict<T extends number | number[] = number>(model: Model, features: Row): T;

export function sigmoid(x: number): number;
