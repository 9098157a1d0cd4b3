import type { AnyMessage } from '@agentclientprotocol/sdk';

/** The bytes of an agent's requests that have had no answer yet, and that the daemon therefore still holds. */
export class UnansweredRequests {
  bytes = 0;
  /** A list for each id, because an agent may use one twice. */
  readonly #sizes = new Map<unknown, number[]>();

  received(message: AnyMessage, bytes: number): void {
    const { id } = message as { id?: unknown };
    if ('method' in message && (typeof id === 'string' || typeof id === 'number' || id === null)) {
      this.#sizes.set(id, [...(this.#sizes.get(id) ?? []), bytes]);
      this.bytes += bytes;
    }
  }

  sent(message: AnyMessage): void {
    if ('method' in message) {
      return;
    }
    const sizes = this.#sizes.get(message.id);
    this.bytes -= sizes?.shift() ?? 0;
    if (sizes?.length === 0) {
      this.#sizes.delete(message.id);
    }
  }
}
