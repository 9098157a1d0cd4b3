/**
 * What a trial shows to be wrong, in words. It compares three accounts that don't depend on each other:
 * `endings`, what Temporal told each workflow's caller; `notes`, what the commands themselves wrote; and `runs`, what
 * the hosts' ledgers hold. `lostHosts` are those that were away for long enough to be declared lost.
 */
export function audit({ endings, notes, runs, lostHosts }) {
  return endings.flatMap((ending) => {
    const ownNotes = notes.filter(({ workflow }) => workflow === ending.workflow);
    const ownRuns = runs.filter(({ name }) => name === ending.workflow);
    const fault = faultOf(ending, ownNotes, ownRuns, lostHosts);
    return fault ? [`${ending.workflow} ${fault}`] : [];
  });
}

function faultOf({ result, failure }, notes, runs, lostHosts) {
  const [run] = runs;
  const count = (event) => notes.filter((note) => note.event === event).length;
  if (count('began') > 1 || count('ended') > 1 || runs.length > 1) {
    return 'ran twice';
  }
  if (notes.some(({ occurrence }) => occurrence !== run?.id)) {
    return 'ran, and no ledger has that run';
  }
  if (failure?.type === 'SalOutcomeUnknown') {
    const [{ host, key }] = failure.details;
    if (!lostHosts.includes(host)) {
      return 'was given up, though its host was not lost';
    }
    return run && (run.host !== host || run.key !== key) ? 'ran elsewhere than its failure says' : undefined;
  }
  if (!result) {
    return `has no outcome: ${failure?.message ?? 'it never ended'}`;
  }
  const { id, state, reason } = result.occurrence;
  if (run?.id !== id || run.host !== result.host || run.state !== state) {
    return "has a result that is not its host's";
  }
  if (state === 'succeeded') {
    return count('ended') === 1 ? undefined : 'succeeded without running to its end';
  }
  return reason === 'interrupted' ? undefined : `is ${state} (${reason}), which no fault explains`;
}
