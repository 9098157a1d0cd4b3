import { fsyncSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { crashPoint } from '../../base/crash-points.js';
import { newId } from '../../base/ids.js';
import { removeFile } from '../../storage/removal.js';
import { PackIndex, type Span } from './pack-index.js';
import { blockBytes, TarWriter, tarHeader, tarPadding } from './tar-writer.js';

const placeholder = Buffer.alloc(blockBytes);

/** Builds a pack aside: a tar whose members are named by their hashes. Call `close` whatever happens. */
export class PackWriter {
  readonly #spans = new Map<string, Span>();
  readonly #tar: TarWriter;
  #aside: string | undefined;
  /** Where the last content that was kept ends. */
  #end = 0;

  /** `place` names the file that is built aside. It isn't called for a small pack that is never published. */
  constructor(place: () => string) {
    this.#tar = new TarWriter(() => {
      this.#aside = place();
      return this.#aside;
    });
  }

  get isEmpty(): boolean {
    return this.#spans.size === 0;
  }

  get bytes(): number {
    return this.#end;
  }

  has(hash: string): boolean {
    return this.#spans.has(hash);
  }

  /** Begins a content, whose hash need not be known yet. One that was begun and not kept is dropped. */
  begin(): void {
    this.#tar.rewind(this.#end);
    this.#tar.write(placeholder);
  }

  readonly write = (bytes: Buffer): void => this.#tar.write(bytes);

  /** Keeps what was written since `begin`. */
  keep(hash: string): void {
    this.#spans.set(hash, this.#endMember(hash));
  }

  add(hash: string, bytes: Buffer): void {
    this.begin();
    this.write(bytes);
    this.keep(hash);
  }

  /** Ends the pack, and makes its bytes durable. */
  seal(): void {
    this.begin();
    this.write(PackIndex.encode(this.#spans));
    this.#endMember('index');
    const packDescriptor = this.#tar.finish();
    fsyncSync(packDescriptor);
    crashPoint('pack-staged');
  }

  /** Names a sealed pack. The caller syncs the directory. */
  moveInto(directory: string): void {
    renameSync(this.#aside as string, join(directory, `${newId('pack')}.tar`));
    this.#aside = undefined;
    crashPoint('pack-published');
  }

  close(): void {
    this.#tar.close();
    if (this.#aside) {
      removeFile(this.#aside);
    }
  }

  #endMember(path: string): Span {
    const offset = this.#end + blockBytes;
    const size = this.#tar.position - offset;
    // Past 8 GiB there is a pax header too, but the block itself holds the size, in base 256.
    const header = tarHeader({ path, type: 'file', mode: 0o600, size, mtime_ms: 0 }).subarray(-blockBytes);
    this.#tar.patch(this.#end, header);
    this.write(tarPadding(size));
    this.#end = this.#tar.position;
    return { offset, size };
  }
}
