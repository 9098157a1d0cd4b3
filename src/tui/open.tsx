import type { Remote } from '../client/ssh.js';
export async function openUi(_: { localState: string; remote: Remote | null; session?: string }) {}
