import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http2 from 'node:http2';
import type { AddressInfo, Socket } from 'node:net';
import type { makeCertificates } from '../../support/certificates';

export const SERVER_NAME = 'temporal.test';

/** Ends TLS in front of a plain gRPC server. It demands `apiKey`, or else a client certificate. */
export async function startTlsProxy(
  upstream: string,
  { server, authority }: ReturnType<typeof makeCertificates>,
  apiKey?: string,
) {
  const backend = http2.connect(`http://${upstream}`).on('error', () => undefined);
  const sockets = new Set<Socket>();
  const proxy = http2.createSecureServer({
    cert: readFileSync(server.cert),
    key: readFileSync(server.key),
    ca: readFileSync(authority.cert),
    requestCert: apiKey === undefined,
  });
  proxy.on('connection', (socket: Socket) => sockets.add(socket));
  proxy.on('stream', (stream, { authorization, ...headers }) => {
    stream.on('error', () => undefined);
    if (apiKey === undefined || authorization === `Bearer ${apiKey}`) {
      return forward(stream, backend.request({ ...headers, ':scheme': 'http' }));
    }
    const denial = { 'grpc-status': '16', 'grpc-message': `invalid ${authorization}` };
    stream.respond({ 'content-type': 'application/grpc', ...denial }, { endStream: true });
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    stop(): void {
      proxy.close();
      backend.destroy();
      for (const socket of sockets) socket.destroy();
    },
  };
}

function forward(stream: http2.ServerHttp2Stream, request: http2.ClientHttp2Stream): void {
  let trailers = {};
  request.on('error', () => stream.destroy());
  request.on('trailers', (received: object) => (trailers = received));
  request.on('response', (headers) => {
    if (stream.destroyed) return;
    if ('grpc-status' in headers) return stream.respond(headers, { endStream: true });
    stream.respond(headers, { waitForTrailers: true });
    request.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
  });
  stream.on('close', () => request.close(http2.constants.NGHTTP2_CANCEL)).pipe(request);
}
