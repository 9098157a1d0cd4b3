import { constants } from 'node:os';
import { emitKeypressEvents, type Interface, type Key } from 'node:readline';
import { Writable } from 'node:stream';

export interface Size {
  columns: number;
  rows: number;
}

export interface Keypress {
  /** Such as `return`, `shift+tab` or `ctrl+k`. For a printable key, its character. */
  name: string;
  /** What it types, if anything. Pasted text has the name `paste`, so that it is never taken for commands. */
  text: string;
}

/** The alternate screen, no cursor, no wrapping at the margin, and bracketed paste. */
const takeScreen = '\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h';
const giveBackScreen = '\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l';
/** How long a lone Escape waits to see if it begins a sequence. */
const escapeCodeTimeout = 50;

export function terminalSize(): Size {
  return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
}

/** The whole terminal, until `restore`. */
export class Terminal {
  /** Takes whole frames, and repaints the lines that changed. Ink's own way clears a full screen for each frame. */
  readonly frames = Object.assign(
    new Writable({
      write: (frame, _encoding, done) => {
        this.#paint(String(frame).split('\n'));
        done();
      },
    }),
    terminalSize(),
  );
  /** The exit status, once a signal asks for the end. */
  readonly signalled = new Promise<number>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      process.on(signal, () => resolve(128 + constants.signals[signal]));
    }
  });
  #shown: string[] = [];
  #pasted: string | undefined;
  #isRestored = false;

  constructor(
    private readonly onKey: (key: Keypress) => void,
    onResize: (size: Size) => void,
  ) {
    process.once('exit', this.restore);
    process.stdout.write(takeScreen);
    process.stdout.on('resize', () => {
      this.#shown = [];
      onResize(Object.assign(this.frames, terminalSize()));
    });
    emitKeypressEvents(process.stdin, { escapeCodeTimeout } as unknown as Interface);
    process.stdin.setRawMode(true).on('keypress', (_text, key: Key) => this.#read(key));
  }

  readonly restore = (): void => {
    if (!this.#isRestored) {
      this.#isRestored = true;
      // After a hang-up there is no terminal left to restore.
      process.stdin.on('error', () => {});
      process.stdin.setRawMode(false).pause();
      process.stdout.write(giveBackScreen);
    }
  };

  #paint(lines: string[]): void {
    const changes = lines.map((line, row) => (line === this.#shown[row] ? '' : `\x1b[${row + 1}H\x1b[2K${line}`));
    this.#shown = lines;
    if (!this.#isRestored) {
      process.stdout.write(changes.join(''));
    }
  }

  #read({ name = '', sequence = '', ctrl, meta, shift }: Key): void {
    if (name === 'paste-start') {
      this.#pasted = '';
    } else if (name === 'paste-end') {
      this.onKey({ name: 'paste', text: (this.#pasted ?? '').replace(/\r\n?/g, '\n') });
      this.#pasted = undefined;
    } else if (this.#pasted !== undefined) {
      this.#pasted += sequence;
    } else if (/^\P{Cc}+$/u.test(sequence)) {
      this.onKey({ name: sequence, text: sequence });
    } else {
      this.onKey({
        name: `${ctrl ? 'ctrl+' : ''}${meta && name !== 'escape' ? 'alt+' : ''}${shift ? 'shift+' : ''}${name}`,
        text: '',
      });
    }
  }
}
