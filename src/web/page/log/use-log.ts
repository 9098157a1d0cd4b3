import { useEffect, useState } from 'react';
import { formatBytes } from '../../../base/quantities.js';
import { itemsOf } from '../../../client/log-page.js';
import { formatTime } from '../../../display/format.js';
import type { LogPage } from '../../../protocol/jobs.js';
import { connection } from '../data/connection.js';
import { bytesOf } from '../data/download.js';
import { useHost } from '../data/hosts.js';
import { attemptName } from '../run/attempt-name.js';
import { type Block, LogText } from './log-text.js';

/** Short, because a wait that its reader has left still occupies one of the connection's places. */
const waitMs = 10_000;
const retryMs = 1000;
const restMs = 100;
/** While pages come this full, reading them goes before drawing them. */
const behindBytes = 65_536;
const behindShownMs = 500;

export interface Log {
  blocks: Block[];
  isCut: boolean;
  /** Whether it has been read up to its present end. */
  isRead: boolean;
  error?: unknown;
}

/** Reads a run's log, and follows it across restarts. `version` changes when a run that had stopped may have gone on. */
export function useLog(occurrence_id: string, raw: boolean, version: unknown): Log {
  const { id: host } = useHost();
  const [reader] = useState(() => new Reader());
  const [log, setLog] = useState<Log>({ blocks: [], isCut: false, isRead: false });
  useEffect(() => {
    let isWanted = true;
    const follow = async () => {
      let [isRead, isBehind, shownAt] = [false, false, -Infinity];
      while (isWanted) {
        const { offset, attempts_seen, text } = reader;
        const params = {
          occurrence_id,
          offset,
          attempts_seen,
          raw: raw || undefined,
          wait_ms: isRead && !isBehind ? waitMs : 0,
        };
        try {
          const page = await connection.call(host, 'occurrences.log', params);
          if (!isWanted) {
            return;
          }
          reader.take(page);
          isRead ||= page.data === '';
          isBehind = page.data.length > behindBytes;
          if (!isBehind || performance.now() - shownAt > behindShownMs) {
            setLog((last) => ({ blocks: [...text.blocks], isCut: text.isCut, isRead: isRead || last.isRead }));
            shownAt = performance.now();
          }
          if (page.done) {
            return;
          }
          await pause(isRead && !isBehind ? restMs : 0);
        } catch (error) {
          setLog((last) => ({ ...last, error }));
          await pause(retryMs);
        }
      }
    };
    void follow();
    return () => {
      isWanted = false;
    };
  }, [host, occurrence_id, raw, reader, version]);
  return log;
}

function pause(ms: number): unknown {
  return ms > 0 && new Promise((resolve) => setTimeout(resolve, ms));
}

class Reader {
  readonly text = new LogText();
  offset = 0;
  attempts_seen = 0;
  readonly #decoder = new TextDecoder();

  take(page: LogPage): void {
    for (const item of itemsOf(page, bytesOf(page.data), this)) {
      if ('bytes' in item) {
        this.text.append(this.#decoder.decode(item.bytes, { stream: true }));
      } else if ('attempt' in item) {
        const { attempt } = item;
        this.text.append(this.#decoder.decode());
        this.text.head({ id: attempt.id, text: `${attemptName(attempt)} · ${formatTime(attempt.started_at)}` });
        this.attempts_seen++;
      } else {
        this.text.head({ id: `gap-${page.offset}`, text: `${formatBytes(item.omitted)} left out by logs.maxBytes` });
      }
    }
    this.offset = page.next_offset;
  }
}
