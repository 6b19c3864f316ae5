import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

/** The strings and messages under one number of a protobuf message. */
function fields(message: Buffer, wanted: number): Buffer[] {
  const found = [];
  let at = 0;
  const varint = (): number =>
    message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * varint();
  while (at < message.length) {
    const tag = varint();
    const length = { 0: () => (varint(), 0), 1: () => 8, 2: varint, 5: () => 4 }[tag & 7]();
    if (tag >> 3 === wanted) found.push(message.subarray(at, at + length));
    at += length;
  }
  return found;
}

const descend = (message: Buffer, ...numbers: number[]): Buffer[] =>
  numbers.reduce((inner, number) => inner.flatMap((one) => fields(one, number)), [message]);

/** Attributes that are not text are undefined. */
const attributesOf = (pairs: Buffer[]): Record<string, string> =>
  Object.fromEntries(
    pairs.map((pair) => [`${fields(pair, 1)}`, descend(pair, 2, 1)[0]?.toString()]),
  );

/** Takes OTLP over HTTP on loopback. The numbers are those of OpenTelemetry's trace.proto. */
export async function startOtlpReceiver() {
  const bodies: Buffer[] = [];
  const server = http.createServer(async (request, response) => {
    const body = await buffer(request);
    if (request.url === '/v1/traces') bodies.push(body);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    bytes: () => Buffer.concat(bodies),
    spans: () =>
      fields(Buffer.concat(bodies), 1).flatMap((batch) =>
        descend(batch, 2, 2).map((span) => ({
          service: attributesOf(descend(batch, 1, 1))['service.name'],
          trace: fields(span, 1)[0].toString('hex'),
          id: fields(span, 2)[0].toString('hex'),
          parent: fields(span, 4)[0]?.toString('hex'),
          name: `${fields(span, 5)}`,
          attributes: attributesOf(fields(span, 9)),
        })),
      ),
    close: () => server.close().closeAllConnections(),
  };
}
