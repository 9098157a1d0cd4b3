import { guardedFolderOf, keychainRemedy, lapsingConsent, shutKeychain } from '../../base/mac-access.js';
import type { StatePaths } from '../../base/state-paths.js';
import { SalClient } from '../../client/client.js';
import { readSettings } from '../../core/settings/settings-file.js';
import { hasLedger, readLedger } from '../../storage/read-ledger.js';
import { fault, fine, type Verdict, warning } from './finding.js';

const sourcesOfSchedules = `
  SELECT DISTINCT sessions.cwd FROM definitions JOIN sessions ON sessions.id = definitions.session_id
  WHERE status = 'active' AND iif(json_valid(template), template ->> '$.source', NULL) <> 'frozen'`;

/** On a Mac. The daemon is asked, because this process has its terminal's consent and its terminal's keychain. */
export async function checkAccess(paths: StatePaths): Promise<Verdict[]> {
  const sources = hasLedger(paths)
    ? readLedger(paths, (database) => database.prepare(sourcesOfSchedules).pluck().all() as string[])
    : [];
  const directories = sources.filter(guardedFolderOf);
  const keychain = Object.values(readSettings(paths.settings).agents).some(({ secrets }) => !secrets?.length);
  const client = new SalClient({ state: paths.state });
  const access = await client.query('daemon.access', { directories, keychain }).finally(() => client.close());
  const verdicts = directories.map((directory) => {
    const refusal = access.refused.find((refused) => refused.directory === directory);
    const folder = guardedFolderOf(directory) ?? directory;
    return refusal
      ? fault(refusal.message, refusal.hint)
      : warning(lapsingConsent(directory, folder), `Keep the project outside ${folder}.`);
  });
  const found = access.keychain_shut ? [...verdicts, warning(shutKeychain, keychainRemedy)] : verdicts;
  return found.length > 0 ? found : [fine('macOS withholds nothing that the schedules and routes need.')];
}
