import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Line } from '../../dist/runs/claim/line.js';
import { Loans } from '../../dist/runs/claim/loans.js';

const place = (seq, lane, more) => ({ id: `occ_${seq}`, seq, lane, priority: 0, locks: [], retry_of: null, ...more });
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

test('a higher priority is served first, in either lane', () => {
  const line = new Line();
  const priorities = [0, -1, 5, 0, 7];
  for (const [seq, priority] of priorities.entries()) {
    line.add(place(seq, seq === 2 ? 'scheduled' : 'single', { priority }));
  }
  expect(priorities.map(() => line.takeNext({ single: 0, scheduled: 9 }, anyone).seq)).toEqual([4, 2, 0, 3, 1]);
});

test('a lock has one holder, goes to runs in their order, and never leaves the line stuck', () => {
  const wants = fc.record({
    lane: fc.constantFrom('single', 'scheduled'),
    priority: fc.integer({ min: 0, max: 1 }),
    locks: fc.subarray(['a', 'b', 'c']),
  });
  const property = fc.property(fc.array(wants, { maxLength: 20 }), fc.infiniteStream(fc.nat()), (all, choices) => {
    const line = new Line();
    const places = all.map(({ lane, ...more }, seq) => place(seq, lane, more));
    for (const each of places) {
      line.add(each);
    }
    const [running, served] = [[], []];
    const takeNext = () => line.takeNext({ single: 0, scheduled: 0 }, anyone);
    do {
      for (let taken = takeNext(); taken; taken = takeNext()) {
        expect(running.flatMap(({ locks }) => locks).filter((lock) => taken.locks.includes(lock))).toEqual([]);
        running.push(taken);
        served.push(taken);
      }
      for (const { id, locks } of running.splice(choices.next().value % (running.length || 1), 1)) {
        line.free(id, locks);
      }
    } while (running.length > 0 || places.some(({ id }) => line.get(id) && !line.lockInTheWay(line.get(id))));
    expect(served).toHaveLength(places.length);
    for (const lock of ['a', 'b', 'c']) {
      const holders = served.filter(({ locks }) => locks.includes(lock));
      expect(holders).toEqual(holders.toSorted((a, b) => b.priority - a.priority || a.seq - b.seq));
    }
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
