/** What a link leads to. */
export type Resolution =
  | { resolved: 'node' | 'file'; target: string }
  | {
      resolved: null;
      suggestion?: string;
      /** It is a near miss of something in the project, or it names one of the project's namespaces. */
      seemsMeant: boolean;
      /** It names a plugin that the project doesn't hold. */
      mayBeElsewhere?: boolean;
    };
