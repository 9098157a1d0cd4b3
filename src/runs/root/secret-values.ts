import type { Core } from '../../core/core.js';
import { secretsOf } from '../../drafts/prove-scope.js';
import type { Binding } from '../../protocol/records.js';
import { retiredSecrets } from '../../storage/given-secrets.js';
import { presentSecrets } from '../../storage/secrets-file.js';
import type { RunSecretValues } from '../../workspace/kept/store-tree.js';
import { logDirectory } from '../log-directory.js';

/** The secrets, present and replaced, that no artifact of a run may hold. */
export function secretValuesOf(core: Core, occurrenceId: string, binding: Binding): RunSecretValues {
  const secrets = presentSecrets(core.paths.state, secretsOf(binding.plan, binding));
  return { secrets, retired: retiredSecrets(logDirectory(core, occurrenceId), secrets) };
}
