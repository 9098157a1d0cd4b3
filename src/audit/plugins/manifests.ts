import * as z from '../../base/zod.js';

/** What a plugin's `specCompat` range must admit. */
export const specVersion = '0.4.0';

const kebab = '[a-z][a-z0-9]*(-[a-z0-9]+)*';
const pluginId = z
  .string()
  .max(64)
  .regex(new RegExp(`^${kebab}$`), 'must be kebab-case');
const extensionId = z
  .string()
  .max(128)
  .regex(new RegExp(`^(${kebab}/)?${kebab}$`), 'must be kebab-case, with an optional "plugin/" before it');
const name = z.string().min(1);
const names = z.array(z.string());
const exitCode = z.int().min(0).max(255);

export const nodeKind = z.enum(['skill', 'agent', 'command', 'hook', 'note']);
export const linkKind = z.enum(['invokes', 'references', 'mentions', 'supersedes']);
export const confidence = z.enum(['high', 'medium', 'low']);
export const severity = z.enum(['error', 'warn', 'info']);
export const stability = z.enum(['experimental', 'stable', 'deprecated']);

export const pluginManifest = z.strictObject({
  $schema: z.string().optional(),
  id: pluginId,
  version: name,
  specCompat: name,
  description: z.string().optional(),
  author: z.string().optional(),
  license: z.string().optional(),
  homepage: z.string().optional(),
  repository: z.string().optional(),
  extensions: z.array(name).min(1).max(256),
  storage: z
    .discriminatedUnion('mode', [
      z.strictObject({ mode: z.literal('kv') }),
      z.strictObject({ mode: z.literal('dedicated'), tables: names.optional(), migrations: z.array(name).min(1) }),
    ])
    .optional(),
});

function extension<Kind extends string, Shape extends z.ZodRawShape>(kind: Kind, shape: Shape) {
  return z.strictObject({
    id: extensionId,
    kind: z.literal(kind),
    version: name,
    description: z.string().optional(),
    stability: stability.default('stable'),
    preconditions: names.default([]),
    entry: name.optional(),
    ...shape,
  });
}

const adapter = extension('adapter', {
  emits: z.array(nodeKind).min(1),
  roots: names.optional(),
  defaultRefreshAction: z.partialRecord(nodeKind, extensionId),
}).refine(({ emits, defaultRefreshAction }) => emits.every((kind) => kind in defaultRefreshAction), {
  path: ['defaultRefreshAction'],
  error: 'must cover every kind in emits',
});

const detector = extension('detector', {
  emitsLinkKinds: z.array(linkKind).min(1),
  defaultConfidence: confidence,
  scope: z.enum(['frontmatter', 'body', 'both']).default('both'),
});

const rule = extension('rule', {
  emitsRuleIds: z.array(name).min(1),
  defaultSeverity: severity,
  consumes: z.enum(['nodes', 'links', 'both']).default('both'),
  configurable: z.boolean().default(false),
});

const action = extension('action', {
  mode: z.enum(['local', 'invocation-template']),
  reportSchemaRef: name,
  expectedDurationSeconds: z.int().min(1).optional(),
  promptTemplateRef: name.optional(),
  precondition: z
    .strictObject({
      kind: z.array(nodeKind).optional(),
      adapter: names.optional(),
      stability: z.array(stability).optional(),
      custom: names.optional(),
    })
    .optional(),
  expectedTools: names.optional(),
  fanOutPolicy: z.enum(['per-node', 'batch']).default('per-node'),
  defaultPriority: z.int().optional(),
})
  .refine(({ mode, promptTemplateRef }) => (mode === 'local') === (promptTemplateRef === undefined), {
    path: ['promptTemplateRef'],
    error: 'is required in the mode invocation-template, and forbidden in the mode local',
  })
  .refine(({ mode, expectedDurationSeconds }) => mode === 'local' || expectedDurationSeconds !== undefined, {
    path: ['expectedDurationSeconds'],
    error: 'is required in the mode invocation-template',
  });

const audit = extension('audit', {
  composes: z
    .array(z.strictObject({ kind: z.enum(['rule', 'action']), id: name, failFast: z.boolean().default(false) }))
    .min(1),
  reportSchemaRef: name,
  exitCodeMap: z.strictObject({ pass: exitCode.default(0), fail: exitCode.default(1) }).prefault({}),
});

const renderer = extension('renderer', {
  format: name,
  contentType: z.string().default('text/plain'),
  supportsFilter: z.boolean().default(true),
});

export const extensionManifests = { adapter, detector, rule, action, audit, renderer };

export type PluginManifest = z.output<typeof pluginManifest>;
export type ExtensionKind = keyof typeof extensionManifests;
export type ManifestOf<Kind extends ExtensionKind = ExtensionKind> = z.output<(typeof extensionManifests)[Kind]>;
