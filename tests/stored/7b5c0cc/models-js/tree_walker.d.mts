/** What `classify` gives. */
export type Label = string | number | boolean;

/** A parsed NAME_trees.json. */
export interface Model {
  readonly objective: string;
  readonly n_features: number;
  readonly n_classes?: number;
  readonly feature_names?: readonly string[];
  readonly classes?: readonly Label[];
}

/** `null` and NaN are missing. Text is the name of a category. */
export type Value = number | boolean | string | null;

/**
 * Values in column order, or keyed by feature name. Keys that are no feature are ignored, whatever they hold.
 * Only `any` lets in a row whose type is an interface.
 */
export type Row = readonly Value[] | Float64Array | Float32Array | Readonly<Record<string, any>>;

export function load(url: string | URL): Promise<Model>;

/** LightGBM's raw score. For a model of several classes, call `score<number[]>`. */
export function score<T extends number | number[] = number>(model: Model, features: Row): T;

/** The raw score after the model's link. For a model of several classes, call `predict<number[]>`. */
export function predict<T extends number | number[] = number>(model: Model, features: Row): T;

/** The label of the likeliest class. It throws for a model that has no labels. */
export function classify<T extends Label = Label>(model: Model, features: Row): T;

export function sigmoid(x: number): number;
