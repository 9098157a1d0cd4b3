import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Usage } from './process-usage.js';

/*
 * Under systemd the service's cgroup v2 subtree is sal's own. The supervisor and daemon live in its `host` group,
 * because a group that shares out memory may hold no process itself, and each attempt gets a group beside that.
 */

const killWaitMs = 5000;

/** For the supervisor, before it has a child. Returns the subtree, or nothing if none was delegated to it. */
export function takeSubtree(): string | undefined {
  try {
    const [, name] = /^0::(\/.*\.service)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8')) ?? [];
    const subtree = name && process.env.NOTIFY_SOCKET && join('/sys/fs/cgroup', name);
    if (!subtree || membersOf(subtree).some((pid) => pid !== process.pid)) {
      return undefined;
    }
    mkdirSync(join(subtree, 'host'), { recursive: true });
    writeFileSync(join(subtree, 'host/cgroup.procs'), '0');
    if (read(subtree, 'cgroup.controllers').split(/\s/).includes('memory')) {
      writeFileSync(join(subtree, 'cgroup.subtree_control'), '+memory');
    }
    return subtree;
  } catch {
    // Another system, cgroup v1, or a unit without `Delegate`.
    return undefined;
  }
}

/** The group of one attempt. Nothing that it starts can leave it by forking, or by hiding its environment. */
export class ControlGroup {
  /** The daemon's subtree, which its supervisor names. */
  static readonly subtree = process.env.SAL_CGROUP;

  private constructor(readonly path: string) {}

  static get canLimitMemory(): boolean {
    return (
      ControlGroup.subtree !== undefined && read(ControlGroup.subtree, 'cgroup.subtree_control').includes('memory')
    );
  }

  static create(attemptId: string, memoryLimit?: number): ControlGroup | undefined {
    if (ControlGroup.subtree === undefined) {
      return undefined;
    }
    const path = join(ControlGroup.subtree, attemptId);
    mkdirSync(path, { recursive: true });
    // Without these a step would swap instead of failing, or go on with one of its processes missing.
    const settings = { 'memory.max': memoryLimit, 'memory.swap.max': 0, 'memory.oom.group': 1 };
    for (const [name, value] of memoryLimit === undefined ? [] : Object.entries(settings)) {
      if (existsSync(join(path, name))) {
        writeFileSync(join(path, name), String(value));
      }
    }
    return new ControlGroup(path);
  }

  /** The group that an attempt left, if it has not been removed. */
  static leftBy(attemptId: string): ControlGroup | undefined {
    const path = ControlGroup.subtree && join(ControlGroup.subtree, attemptId);
    return path && existsSync(path) ? new ControlGroup(path) : undefined;
  }

  /** Node can't start a process in a group, so a shell joins it and then becomes the command. */
  wrap(argv: string[]): string[] {
    return ['/bin/sh', '-c', 'echo 0 > "$0" && exec "$@"', join(this.path, 'cgroup.procs'), ...argv];
  }

  get hasMetItsLimit(): boolean {
    return field(this.path, 'memory.events', 'oom') > 0 && field(this.path, 'memory.events', 'oom_kill') > 0;
  }

  /** Undefined before Linux 5.19, or without the memory controller. */
  get usage(): Usage | undefined {
    const memory = Number(read(this.path, 'memory.peak'));
    return memory > 0 ? { memory, cpuMs: Math.round(field(this.path, 'cpu.stat', 'usage_usec') / 1000) } : undefined;
  }

  /** Returns the pids that survive. */
  async kill(): Promise<number[]> {
    const deadline = performance.now() + killWaitMs;
    while (field(this.path, 'cgroup.events', 'populated') > 0 && performance.now() < deadline) {
      this.#killOnce();
      await delay(5);
    }
    return groupsFrom(this.path).flatMap(membersOf);
  }

  /** Kills what is in it, and removes it unless something survives. */
  async end(): Promise<number[]> {
    const survivors = await this.kill();
    for (const group of survivors.length === 0 ? groupsFrom(this.path).reverse() : []) {
      unlessGone(() => rmdirSync(group));
    }
    return survivors;
  }

  /** `cgroup.kill` came with Linux 5.14. */
  #killOnce(): void {
    if (existsSync(join(this.path, 'cgroup.kill'))) {
      writeFileSync(join(this.path, 'cgroup.kill'), '1');
      return;
    }
    for (const pid of groupsFrom(this.path).flatMap(membersOf)) {
      unlessGone(() => process.kill(pid, 'SIGKILL'));
    }
  }
}

/** A group and those that a step has made in it, outermost first. */
function groupsFrom(top: string): string[] {
  const entries = unlessGone(() => readdirSync(top, { withFileTypes: true })) ?? [];
  return [top, ...entries.filter((entry) => entry.isDirectory()).flatMap(({ name }) => groupsFrom(join(top, name)))];
}

function membersOf(group: string): number[] {
  return read(group, 'cgroup.procs').split('\n').map(Number).filter(Boolean);
}

function field(group: string, file: string, name: string): number {
  return Number(new RegExp(`^${name} (\\d+)$`, 'm').exec(read(group, file))?.[1] ?? 0);
}

function read(group: string, file: string): string {
  return unlessGone(() => readFileSync(join(group, file), 'utf8')) ?? '';
}

function unlessGone<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
