import { dirname, resolve } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { validate } from '../../base/validation.js';
import type { TableMigration } from './dedicated-tables.js';
import { type Plugin, readPluginFile } from './discover.js';
import { PluginFailure } from './failure.js';
import { type Described, Implementations } from './implementations.js';
import { readTemplate } from './job-text.js';
import { type ExtensionKind, extensionManifests, type ManifestOf, type PluginManifest } from './manifests.js';
import { PluginProcess } from './plugin-process.js';
import { loadReportSchema, type ReportSchema } from './report-schemas.js';

type Code = Pick<PluginProcess, 'describe' | 'invoke'>;

export interface LoadedPlugin {
  plugin: Plugin;
  extensions: Loaded[];
  migrations: TableMigration[];
  /** For the short calls of a scan. */
  shared: Code;
  /** Each action that runs has a process to itself, so that it holds nothing up and can be ended alone. */
  spare: Code[];
  newProcess(): Code;
}

export interface Loaded<Kind extends ExtensionKind = ExtensionKind> {
  manifest: ManifestOf<Kind>;
  owner: LoadedPlugin;
  methods: string[];
  /** Of actions and audits. */
  schema: ReportSchema;
  /** Empty, except for a prompt action. */
  template: string;
}

const requiredMethods = { adapter: 'classify', detector: 'detect', rule: 'evaluate', renderer: 'render' };
const kindInFileName = /(?:^|[/.])(adapter|detector|rule|action|audit|renderer)\.\w+$/;

/** Runs a plugin's modules and checks what they export. `watch` is told of each file that the result depends on. */
export async function loadPlugin(plugin: Plugin, timeoutMs: number, watch: (path: string) => void) {
  const { extensions: files, storage } = plugin.manifest as PluginManifest;
  const inFolder = (file: string) => resolve(plugin.directory, file);
  const read = (path: string) => {
    watch(path);
    return readPluginFile(path);
  };
  files.map(inFolder).forEach(watch);
  // The built-in plugin is sal's own code and is never disabled, so a process around it would only cost time.
  const own = plugin.origin === 'builtin' ? new Implementations(plugin.directory, files) : undefined;
  const newProcess = () => own ?? new PluginProcess(plugin.directory, files, timeoutMs);
  const owner: LoadedPlugin = { plugin, extensions: [], migrations: [], shared: newProcess(), spare: [], newProcess };
  for (const described of await owner.shared.describe()) {
    const manifest = await asInvalid(described.file, () => checkManifest(described));
    requireCode(manifest, described);
    watch(inFolder(manifest.entry ?? described.file));
    const assets = await asInvalid(described.file, () => readAssets(manifest, dirname(inFolder(described.file)), read));
    owner.extensions.push({ manifest, owner, methods: described.methods, ...assets });
  }
  if (storage?.mode === 'dedicated') {
    await asInvalid('storage', async () => {
      owner.migrations = storage.migrations.map((file) => ({ file, sql: read(inFolder(file)) }));
      const trial = {
        mode: storage.mode,
        file: ':memory:',
        migrations: owner.migrations,
        tables: storage.tables ?? [],
      };
      await owner.shared.invoke({ kind: '', id: '', method: '', inputs: [], storage: trial }, { timeoutMs });
    });
  }
  return owner;
}

async function asInvalid<T>(where: string, check: () => T | Promise<T>): Promise<T> {
  try {
    return await check();
  } catch (error) {
    throw new PluginFailure('invalid-manifest', `${where}: ${messageOf(error)}`);
  }
}

function checkManifest({ manifest }: Described): ManifestOf {
  const kind = String(manifest.kind);
  if (!Object.hasOwn(extensionManifests, kind)) {
    throw new Error(`kind must be one of ${Object.keys(extensionManifests).join(', ')}`);
  }
  return validate(extensionManifests[kind as ExtensionKind], manifest, kind);
}

function requireCode(manifest: ManifestOf, { file, methods }: Described): void {
  const [, named = manifest.kind] = kindInFileName.exec(file) ?? [];
  if (named !== manifest.kind) {
    throw new PluginFailure(
      'load-error',
      `${file} is named for the kind ${named}, but exports the kind ${manifest.kind}`,
    );
  }
  const isLocalAction = manifest.kind === 'action' && manifest.mode === 'local';
  const required = isLocalAction ? 'run' : requiredMethods[manifest.kind as keyof typeof requiredMethods];
  if (required && !methods.includes(required)) {
    throw new PluginFailure('load-error', `${file}: the ${manifest.kind} ${manifest.id} has no function ${required}`);
  }
}

async function readAssets(manifest: ManifestOf, directory: string, read: (path: string) => string) {
  const schemaRef = 'reportSchemaRef' in manifest ? manifest.reportSchemaRef : undefined;
  const templateRef = manifest.kind === 'action' ? manifest.promptTemplateRef : undefined;
  return {
    schema: schemaRef
      ? await asInvalid(schemaRef, () => loadReportSchema(schemaRef, directory, read))
      : { root: {}, referenced: {} },
    template: templateRef
      ? await asInvalid(templateRef, () => readTemplate(read(resolve(directory, templateRef))))
      : '',
  };
}
