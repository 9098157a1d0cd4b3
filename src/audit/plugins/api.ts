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
  /** What invokes it, normalized: `/deploy` or `@reviewer`. */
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
}

export interface Issue {
  rule_id: string;
  severity: Severity;
  nodes: string[];
  message: string;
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

export interface ActionContext {
  /** The real path of the project. */
  project: string;
  /** The action's `precondition.custom`. */
  custom: string[];
  /** With `"storage": {"mode": "kv"}`. */
  store?: KvStore;
  /** With `"storage": {"mode": "dedicated"}`. */
  db?: Tables;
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
  classify(file: MarkdownFile): Answer<NodeKind | null | undefined>;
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
  evaluate(graph: Omit<Graph, 'issues'>, context: { config: Record<string, unknown> }): Answer<FoundIssue[]>;
}

interface ActionBase extends Base<'action'> {
  reportSchemaRef: string;
  precondition?: { kind?: NodeKind[]; adapter?: string[]; stability?: Stability[]; custom?: string[] };
  expectedTools?: string[];
  fanOutPolicy?: 'per-node' | 'batch';
  defaultPriority?: number;
  /** Decides `precondition.custom`. */
  accepts?(node: NodeWithBody, context: Pick<ActionContext, 'custom'>): Answer<boolean>;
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
  report?(result: AuditResult): Answer<unknown>;
}

export interface Renderer extends Base<'renderer'> {
  format: string;
  contentType?: string;
  supportsFilter?: boolean;
  render(graph: Graph): Answer<string>;
}

export type Extension = Adapter | Detector | Rule | LocalAction | PromptAction | Audit | Renderer;
