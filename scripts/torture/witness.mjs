import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';

/** What really ran, told by the commands themselves, in a file that no fault touches. */
export class Witness {
  constructor(path) {
    this.path = path;
    writeFileSync(path, '');
  }

  /** A shell command that notes an event. */
  note(event) {
    return `echo "${event} $SAL_OCCURRENCE_ID $SAL_OCCURRENCE_KEY $SAL_STEP_KEY $SAL_ATTEMPT_ID" >> '${this.path}'`;
  }

  /** The pauses leave room for a fault on either side of the effect. */
  get connectors() {
    const command = `sleep 0.03; ${this.note('effect')}; sleep 0.03`;
    return { blind: { command }, sighted: { command, lookup: `grep -q "^effect $SAL_OCCURRENCE_ID " '${this.path}'` } };
  }

  async until(event, id) {
    while (!readFileSync(this.path, 'utf8').includes(`${event} ${id} `)) {
      await delay(10);
    }
  }

  /** A run whose connector notes nothing here brings its own way to count. */
  countEffects({ id, countEffects }) {
    return countEffects?.() ?? this.read().filter((line) => line.event === 'effect' && line.occurrence === id).length;
  }

  read() {
    const lines = readFileSync(this.path, 'utf8').split('\n').slice(0, -1);
    return lines.map((line) => {
      const [event, occurrence, key, step, attempt] = line.split(' ');
      return { event, occurrence, key, step, attempt };
    });
  }
}
