import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { commandText } from '../../dist/base/shell-words.js';
import { scratchDirectory, writeTree } from '../support/files.ts';
import { salPath } from '../support/host.ts';

export const sshdNeeds = ['root', 'linux', 'sshd', 'ssh', 'unshare'];

/** In a mount namespace of its own, sshd gets an account and a /run that the machine never sees. */
const serveOneConnection = `
  mount --bind "$1/passwd" /etc/passwd && mount -t tmpfs tmpfs /run && mkdir /run/sshd &&
  exec /usr/sbin/sshd -i -f "$1/sshd_config" -E "$1/sshd.log"`;

/**
 * A real sshd on loopback, known to ssh as `rig`. The test holds the listening socket and starts `sshd -i` for each
 * connection, so it can refuse and cut connections. `env` makes `ssh` use the rig's configuration alone.
 */
export async function startSshd({ shell = '/bin/sh', clientConfig = '' } = {}) {
  const directory = scratchDirectory();
  const connections = new Set();
  const rig = { isRefusing: false };
  const server = createServer((socket) => {
    if (rig.isRefusing) {
      socket.destroy();
      return;
    }
    const args = ['--mount', 'sh', '-c', serveOneConnection, 'sh', directory];
    const sshd = spawn('unshare', args, { stdio: ['pipe', 'pipe', 'ignore'] });
    const connection = { socket, sshd };
    connections.add(connection);
    socket.pipe(sshd.stdin).on('error', () => {});
    sshd.stdout.pipe(socket).on('error', () => {});
    socket.on('close', () => {
      connections.delete(connection);
      sshd.stdin.end();
      sshd.stdout.resume();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  writeConfiguration(directory, server.address().port, shell, clientConfig);

  const cut = () => {
    for (const { socket } of connections) {
      socket.destroy();
    }
  };
  onTestFinished(() => {
    server.close();
    cut();
  });
  return Object.assign(rig, {
    directory,
    bin: join(directory, "it's a bin/sal"),
    env: { PATH: `${join(directory, 'client')}:${process.env.PATH}` },
    cut,
  });
}

function writeConfiguration(directory, port, shell, clientConfig) {
  for (const key of ['host_key', 'user_key']) {
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(directory, key)]);
  }
  const ssh = execFileSync('/bin/sh', ['-c', 'command -v ssh'], { encoding: 'utf8' }).trim();
  const wrapper = (...command) => `#!/bin/sh\nexec ${commandText(command)} "$@"\n`;
  writeTree(directory, {
    passwd: `root:*:0:0::${directory}:${shell}\nsshd:*:65534:65534::/run/sshd:/usr/sbin/nologin\n`,
    known_hosts: `[127.0.0.1]:${port} ${readFileSync(join(directory, 'host_key.pub'))}`,
    sshd_config: `
      HostKey ${directory}/host_key
      AuthorizedKeysFile ${directory}/user_key.pub
      KexAlgorithms curve25519-sha256
      PasswordAuthentication no
      StrictModes no
      UsePAM no\n`,
    ssh_config: `
      Host *
      HostName 127.0.0.1
      Port ${port}
      User root
      IdentityFile ${directory}/user_key
      IdentitiesOnly yes
      UserKnownHostsFile ${directory}/known_hosts
      BatchMode yes
      ${clientConfig}\n`,
    'client/ssh': wrapper(ssh, '-F', join(directory, 'ssh_config')),
    "it's a bin/sal": wrapper(process.execPath, salPath),
  });
  chmodSync(join(directory, 'client/ssh'), 0o755);
  chmodSync(join(directory, "it's a bin/sal"), 0o755);
}
