import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';

function makeCertificates(directory) {
  const path = (name) => join(directory, name);
  const make = (name, ...more) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', path(`${name}.key`)];
    const args = ['req', '-x509', ...key, '-subj', `/CN=${name}`, '-out', path(`${name}.pem`), ...more];
    execFileSync('openssl', args, { stdio: 'pipe' });
  };
  make('authority');
  for (const name of ['server', 'client']) {
    const extensions = ['-addext', 'basicConstraints=CA:FALSE', '-addext', `subjectAltName=DNS:${name}.test`];
    make(name, '-CA', path('authority.pem'), '-CAkey', path('authority.key'), ...extensions);
  }
  return path;
}

/** Stands before the development server, which has no TLS, and demands a client's certificate and an API key. */
export async function startGateway(directory, upstream, apiKey) {
  const path = makeCertificates(directory);
  const [key, cert, ca] = ['server.key', 'server.pem', 'authority.pem'].map((name) => readFileSync(path(name)));
  const server = createSecureServer({ key, cert, ca, requestCert: true });
  let session;
  server.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    if (headers.authorization !== `Bearer ${apiKey}`) {
      const refusal = { 'content-type': 'application/grpc', 'grpc-status': 16, 'grpc-message': 'wrong key' };
      return stream.respond(refusal, { endStream: true });
    }
    if (!session || session.closed || session.destroyed) {
      session = connect(`http://${upstream}`).on('error', () => {});
    }
    relay(stream, session.request({ ...headers, ':scheme': 'http' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { address: `127.0.0.1:${server.address().port}`, path, close: () => server.close() };
}

function relay(stream, request) {
  let trailers = { 'grpc-status': 14 };
  request.on('response', (headers) => {
    if (!stream.closed && !stream.destroyed) {
      const isWhole = 'grpc-status' in headers;
      stream.respond(headers, { endStream: isWhole, waitForTrailers: !isWhole });
      request.pipe(stream);
    }
  });
  request.on('trailers', (headers) => {
    trailers = headers;
  });
  request.on('error', () => {});
  request.on('close', () => stream.headersSent || stream.destroy());
  stream.on('wantTrailers', () => stream.sendTrailers(trailers));
  stream.on('close', () => request.close(8));
  stream.pipe(request);
}
