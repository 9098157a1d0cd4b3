/** The types of `sal-host/plugin`. What is here is only ever added to. */

export type NodeKind = 'skill' | 'agent' | 'command' | 'hook' | 'note';
export type LinkKind = 'invokes' | 'references' | 'mentions' | 'supersedes';
export type Confidence = 'high' | 'medium' | 'low';
export type Severity = 'error' | 'warn' | 'info';
export type Stability = 'experimental' | 'stable' | 'deprecated';

type Answer<T> = T | Promise<T>;

export interface MarkdownFile {
  /** Relative to the project. */
  path: string;
  frontmatter: Record<string, unknown>;
  body: string;
}

export interface Node {
  path: string;
  kind: NodeKind;
  adapter: string;
  name: string;
  description: string | null;
  stability: Stability | null;
  /** The Claude Code plugin that it belongs to. */
  namespace: string | null;
  /** What invokes it, normalized: `/deploy`, `@reviewer` or `/kit:deploy`. */
  triggers: string[];
  tools: string[] | null;
  allowed_tools: string[] | null;
  frontmatter: Record<string, unknown>;
  body_hash: string;
  frontmatter_hash: string;
}

export type NodeWithBody = Node & MarkdownFile;

export interface Link {
  source: string;
  /** A path in the project or, for a link that leads nowhere, the target as it was written. */
  target: string;
  kind: LinkKind;
  confidence: Confidence;
  detector: string;
  line: number | null;
  /** What the link leads to: a node, some other file, or nothing. */
  resolved: 'node' | 'file' | null;
  /** What a link that leads nowhere may have meant. */
  suggestion?: string;
}

export interface Issue {
  rule_id: string;
  severity: Severity;
  nodes: string[];
  message: string;
  /** In the file of its first node. */
  line?: number;
}

export interface Graph {
  nodes: Node[];
  links: Link[];
  issues: Issue[];
}

export interface FoundLink {
  target: string;
  kind: LinkKind;
  /** How to read `target`: as a path (the default), a trigger such as `/deploy`, or the name of a node. */
  by?: 'path' | 'trigger' | 'name';
  /** The name is one that Claude Code must look up as an agent or as a skill, so nothing else answers to it. */
  to?: 'agent' | 'skill';
  /** It may be no link at all. If it leads nowhere it is dropped, unless it nearly names something in the project. */
  tentative?: boolean;
  confidence?: Confidence;
  /** Counted from the start of the body. */
  line?: number;
  /** The link runs from the target to this node. */
  reversed?: boolean;
}

export type FoundIssue = Pick<Issue, 'message'> & Partial<Issue>;

export interface Report {
  confidence: number;
  safety: { injectionDetected: boolean; contentQuality: 'clean' | 'suspicious' | 'malformed' };
  [field: string]: unknown;
}

export interface AuditResult {
  audit: string;
  status: 'pass' | 'fail';
  steps: {
    kind: 'rule' | 'action';
    id: string;
    status: 'pass' | 'fail' | 'skipped';
    reports?: { nodes: string[]; report: unknown }[];
  }[];
  issues: Issue[];
}

export interface KvScope {
  nodePath?: string;
}

export interface KvEntry {
  key: string;
  value: unknown;
  nodePath: string | null;
  updatedAt: number;
}

/** The `name` of an error from a `KvStore`. */
export type KvErrorName =
  'KvKeyInvalidError' | 'KvValueNotSerializableError' | 'KvValueTooLargeError' | 'KvOperationFailedError';

export interface KvStore {
  /** Null for a key that isn't there. */
  get<T = unknown>(key: string, scope?: KvScope): Promise<T | null>;
  set(key: string, value: unknown, scope?: KvScope): Promise<void>;
  /** Whether the key was there. */
  delete(key: string, scope?: KvScope): Promise<boolean>;
  /** In the order of the keys. */
  list(scope?: KvScope & { prefix?: string }): Promise<KvEntry[]>;
}

export interface Tables {
  /** Returns how many rows changed. */
  run(sql: string, ...parameters: unknown[]): number;
  get<Row = unknown>(sql: string, ...parameters: unknown[]): Row | undefined;
  all<Row = unknown>(sql: string, ...parameters: unknown[]): Row[];
  transaction<T>(change: () => T): T;
}

/** What every function but a detector's gets in its second argument. */
export interface StorageContext {
  /** With `"storage": {"mode": "kv"}`. */
  store?: KvStore;
  /** With `"storage": {"mode": "dedicated"}`. */
  db?: Tables;
}

export interface RuleContext extends StorageContext {
  /** The setting `rules.ID`, if the rule is `configurable`. */
  config: Record<string, unknown>;
}

export interface ActionContext extends StorageContext {
  /** The real path of the project. */
  project: string;
  /** The action's `precondition.custom`. */
  custom: string[];
}

interface Base<Kind extends string> {
  id: string;
  kind: Kind;
  version: string;
  description?: string;
  stability?: Stability;
  preconditions?: string[];
  entry?: string;
}

export interface Adapter extends Base<'adapter'> {
  emits: NodeKind[];
  roots?: string[];
  defaultRefreshAction: Partial<Record<NodeKind, string>>;
  classify(file: MarkdownFile, context: StorageContext): Answer<NodeKind | null | undefined>;
}

export interface Detector extends Base<'detector'> {
  emitsLinkKinds: LinkKind[];
  defaultConfidence: Confidence;
  scope?: 'frontmatter' | 'body' | 'both';
  detect(node: MarkdownFile & Pick<Node, 'kind' | 'adapter'>): Answer<FoundLink[]>;
}

export interface Rule extends Base<'rule'> {
  emitsRuleIds: string[];
  defaultSeverity: Severity;
  consumes?: 'nodes' | 'links' | 'both';
  configurable?: boolean;
  evaluate(graph: Omit<Graph, 'issues'>, context: RuleContext): Answer<FoundIssue[]>;
}

interface ActionBase extends Base<'action'> {
  reportSchemaRef: string;
  precondition?: { kind?: NodeKind[]; adapter?: string[]; stability?: Stability[]; custom?: string[] };
  expectedTools?: string[];
  fanOutPolicy?: 'per-node' | 'batch';
  defaultPriority?: number;
  /** Decides `precondition.custom`. */
  accepts?(node: NodeWithBody, context: Omit<ActionContext, 'project'>): Answer<boolean>;
}

export interface LocalAction extends ActionBase {
  mode: 'local';
  expectedDurationSeconds?: number;
  /** `nodes` holds one node, unless `fanOutPolicy` is `batch`. */
  run(nodes: [NodeWithBody, ...NodeWithBody[]], context: ActionContext): Answer<Report>;
}

export interface PromptAction extends ActionBase {
  mode: 'invocation-template';
  expectedDurationSeconds: number;
  promptTemplateRef: string;
}

export interface Audit extends Base<'audit'> {
  composes: { kind: 'rule' | 'action'; id: string; failFast?: boolean }[];
  reportSchemaRef: string;
  exitCodeMap?: { pass?: number; fail?: number };
  /** Without it, the result is the report. */
  report?(result: AuditResult, context: StorageContext): Answer<unknown>;
}

export interface Renderer extends Base<'renderer'> {
  format: string;
  contentType?: string;
  supportsFilter?: boolean;
  render(graph: Graph, context: StorageContext): Answer<string>;
}

export type Extension = Adapter | Detector | Rule | LocalAction | PromptAction | Audit | Renderer;
