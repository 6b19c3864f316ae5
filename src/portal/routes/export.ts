import { Readable } from 'node:stream';
import type { FastifyRequest } from 'fastify';
import { exportListingSchema, type OpenExport } from '../../export/record';
import { fingerprint } from '../../platform/fingerprint';
import { Refusal } from '../../platform/refusal';
import { controlledId } from '../ownership';
import type { Api, Call } from '../route';

export function addExportRoutes(api: Api): void {
  const { paddock } = api;
  async function open({ caller, id }: Call): Promise<OpenExport> {
    return paddock.openExport(controlledId(caller, await paddock.get(id), 'export'));
  }

  api.route({
    method: 'GET',
    path: '/models/:id/export',
    summary: "The files of a submission's export, with their hashes, for its owner or an operator",
    response: exportListingSchema,
    handle: async (call) => (await open(call)).listing,
  });

  api.route({
    method: 'GET',
    path: '/models/:id/export/:file',
    summary: 'Download one of those files by its name, or a GGUF file as `model`',
    headers: { Range: 'As "bytes=N-", goes on from byte N' },
    download: "The file. It breaks off before any part that does not match the artifact's hashes.",
    async handle(call) {
      const { id, request, reply, signal } = call;
      const source = await open(call);
      const { files } = source.listing;
      const wanted = (request.params as { file: string }).file;
      const file = files.find(({ name }) =>
        wanted === 'model' ? name.endsWith('.gguf') : name === wanted,
      );
      if (!file) {
        const names = files.map(({ name }) => name).join(' or ');
        throw new Refusal(`The export of ${id} has no such file. Ask for ${names}.`, 'unknown');
      }
      const etag = `"${fingerprint(file.part_sha256.join(), 64)}"`;
      const start = startOf(request, etag, file.bytes);
      // Fastify would read the whole file to answer a HEAD.
      const body =
        request.method === 'HEAD'
          ? Readable.from([])
          : await begin(source.read(file, start ?? 0, signal));
      body.on('error', (error) => api.report(error, request));
      void reply.type('application/octet-stream').headers({
        etag,
        'accept-ranges': 'bytes',
        'content-length': file.bytes - (start ?? 0),
        // A name is Paddock's own, and holds nothing that a user wrote freely.
        'content-disposition': `attachment; filename="${file.name}"`,
      });
      if (start !== undefined) {
        const range = `bytes ${start}-${file.bytes - 1}/${file.bytes}`;
        void reply.code(206).header('content-range', range);
      }
      return body;
    },
  });
}

/** Where a download goes on. HTTP lets a server answer any other range with the whole file. */
function startOf({ headers }: FastifyRequest, etag: string, bytes: number): number | undefined {
  const start = Number(/^bytes=(\d+)-$/.exec(headers.range ?? '')?.[1]);
  return start < bytes && (headers['if-range'] ?? etag) === etag ? start : undefined;
}

/** Reads the first part before any header is sent, so that its failure is an ordinary error. */
async function begin(chunks: AsyncIterable<Uint8Array>): Promise<Readable> {
  const iterator = chunks[Symbol.asyncIterator]();
  const first = await iterator.next();
  const body = Readable.from({ [Symbol.asyncIterator]: () => iterator }, { objectMode: false });
  if (!first.done) body.unshift(first.value);
  return body;
}
