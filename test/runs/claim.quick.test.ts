import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Line } from '../../dist/runs/claim/line.js';
import { Loans } from '../../dist/runs/claim/loans.js';

const place = (seq, lane) => ({ id: `occ_${seq}`, seq, lane, retry_of: null });
const anyone = () => true;

test('a schedule that comes due behind 5,000 single runs gets the next slot', () => {
  const line = new Line();
  for (let seq = 1; seq <= 5000; seq++) {
    line.add(place(seq, 'single'));
  }
  line.add(place(5001, 'scheduled'));
  expect(line.takeNext({ single: 3, scheduled: 0 }, anyone).seq).toBe(5001);
  expect(line.takeNext({ single: 3, scheduled: 1 }, anyone).seq).toBe(1);
});

test('each lane is served in the order of acceptance, and neither is served twice while the other waits', () => {
  const arrivals = fc.uniqueArray(fc.tuple(fc.nat(1000), fc.constantFrom('single', 'scheduled')), {
    selector: ([seq]) => seq,
  });
  const property = fc.property(arrivals, (places) => {
    const line = new Line();
    for (const [seq, lane] of places) {
      line.add(place(seq, lane));
    }
    const served = places.map(() => line.takeNext({ single: 0, scheduled: 0 }, anyone));
    const lanes = ['single', 'scheduled'].map((name) =>
      served.filter(({ lane }) => lane === name).map(({ seq }) => seq),
    );
    expect(lanes).toEqual(lanes.map((lane) => lane.toSorted((a, b) => a - b)));
    const contested = served.slice(0, 2 * Math.min(lanes[0].length, lanes[1].length));
    expect(contested.filter(({ lane }, index) => lane === contested[index - 1]?.lane)).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});

test('a run lends its slot to one other at a time, and a plan that runs itself is refused in the end', () => {
  const loans = new Loans();
  const started = [];
  const start = (id) => !started.includes(id) && started.push(id) > 0;
  loans.offer('outer', 'first');
  loans.offer('outer', 'second');
  loans.lend(start);
  expect(started).toEqual(['first']);
  loans.repay('first');
  loans.lend(start);
  expect(started).toEqual(['first', 'second']);

  expect(() => {
    for (let depth = 0; depth < 20; depth++) {
      loans.offer(`run-${depth}`, `run-${depth + 1}`);
      loans.lend(start);
    }
  }).toThrow('8 deep');
});
