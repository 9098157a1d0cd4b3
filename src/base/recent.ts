/** The few values that were last used, by key. */
export class Recent<Value> {
  readonly #values = new Map<string, Value>();

  constructor(private readonly most: number) {}

  get(key: string): Value | undefined {
    const value = this.#values.get(key);
    return value === undefined ? undefined : this.set(key, value);
  }

  set(key: string, value: Value): Value {
    this.#values.delete(key);
    this.#values.set(key, value);
    if (this.#values.size > this.most) {
      this.#values.delete(this.#values.keys().next().value as string);
    }
    return value;
  }

  delete(key: string): void {
    this.#values.delete(key);
  }
}
