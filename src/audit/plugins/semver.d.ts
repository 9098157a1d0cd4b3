declare module 'semver/functions/satisfies.js' {
  export default function satisfies(version: string, range: string): boolean;
}

declare module 'semver/functions/valid.js' {
  export default function valid(version: string): string | null;
}
