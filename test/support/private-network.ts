import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import net, { type AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import tls from 'node:tls';
import { makeCertificates } from './certificates';

export const PROXY_PASSWORD = 'open@sesame';

/**
 * A proxy with a password, which alone knows these hosts. Each stands for a server on loopback. On
 * port 443 it has a certificate from a private authority.
 */
export async function startPrivateNetwork(hosts: Record<string, string>) {
  const { authority, server } = makeCertificates(...Object.keys(hosts));
  const identity = { cert: readFileSync(server.cert), key: readFileSync(server.key) };
  const authorization = `Basic ${btoa(`ada:${PROXY_PASSWORD}`)}`;
  const sockets: Duplex[] = [];
  const tunnels: string[] = [];

  const proxy = http.createServer().on('connect', ({ url = '', headers }, socket) => {
    sockets.push(socket.on('error', () => undefined));
    const [host, port] = url.split(':');
    if (headers['proxy-authorization'] !== authorization)
      return socket.end('HTTP/1.1 407 \r\n\r\n');
    if (!hosts[host]) return socket.end('HTTP/1.1 403 \r\n\r\n');
    tunnels.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const near =
      port === '443' ? new tls.TLSSocket(socket, { isServer: true, ...identity }) : socket;
    const far = net.connect(Number(new URL(hosts[host]).port), '127.0.0.1');
    sockets.push(far.on('error', () => near.destroy()));
    near
      .on('error', () => far.destroy())
      .pipe(far)
      .pipe(near);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return {
    tunnels,
    address,
    authority,
    url: `http://ada:${encodeURIComponent(PROXY_PASSWORD)}@${address}`,
    stop(): void {
      proxy.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
