import { findParts, inBatches } from '../../platform/hub/contents';
import type { ModelFiles, SourceFile } from '../../platform/hub/source';
import { MIB } from '../../platform/units';
import { aligned } from '../gguf';
import { notesOnOtherFiles } from '../gguf-names';
import type { ModelFacts } from '../model';
import { damaged } from './cursor';
import { describeHeader } from './facts';
import { type GgufHeader, MAX_TENSORS, readHeader } from './header';

const MAX_JOINED_HEADER_BYTES = 128 * MIB;

/** One file: `opening`, then a span of each part, padded with zeros to `bytes`. */
export interface CopyPlan {
  facts: Pick<ModelFacts, 'artifact_bytes'>;
  opening: Uint8Array;
  spans: { file: SourceFile; start: number; end: number; bytes: number }[];
}

interface Part extends GgufHeader {
  file: SourceFile;
}

export async function inspectReady(files: ModelFiles, name: string): Promise<ModelFacts> {
  const [{ facts }, listed] = await Promise.all([planCopy(files, name), files.list()]);
  const notes = notesOnOtherFiles(listed, name);
  return notes.length > 0 ? { ...facts, notes } : facts;
}

/** A whole file is copied byte for byte. A split one is joined, so that every artifact is one file. */
export async function planCopy(
  files: ModelFiles,
  name: string,
): Promise<CopyPlan & { facts: ModelFacts }> {
  const where = `${name} in ${files.label}`;
  const parts = await readParts(files, name, where);
  const [first] = parts as [Part];
  const tensors = parts.flatMap((part) => part.tensors);
  const declared = (key: string, absent: number): unknown =>
    first.metadata.get(key)?.value || absent;
  if (declared('split.count', 1) !== parts.length) {
    damaged(
      where,
      'is split into another number of parts than its name says (-00001-of-0000N.gguf)',
    );
  }
  if (declared('split.tensors.count', tensors.length) !== tensors.length) {
    damaged(where, 'has parts that do not belong together');
  }
  const described = describeHeader(first, tensors, where);

  const whole = parts.length === 1;
  const spans = parts.map(({ file, dataStart, dataEnd, alignment }) => {
    const end = file.size ?? dataEnd;
    const start = whole ? 0 : Math.min(dataStart, end);
    return { file, start, end, bytes: whole ? end : aligned(end - start, alignment) };
  });
  const opening = whole ? new Uint8Array() : joinHeaders(first, parts, spans);
  const source_bytes = spans.reduce((sum, { end }) => sum + end, 0);
  const artifact_bytes = spans.reduce((sum, { bytes }) => sum + bytes, opening.length);
  return { opening, spans, facts: { ...described, source_bytes, artifact_bytes } };
}

async function readParts(files: ModelFiles, name: string, where: string): Promise<Part[]> {
  const found = await findParts(files, name);
  let tensors = 0;
  let headerBytes = 0;
  const parts = await inBatches(found, async (file) => {
    const header = await readHeader(files, file);
    tensors += header.tensors.length;
    headerBytes += header.dataStart;
    if (tensors > MAX_TENSORS || headerBytes > MAX_JOINED_HEADER_BYTES)
      damaged(where, 'has parts whose headers are too large together');
    return { file, ...header };
  });
  const inPlace = ({ metadata, alignment }: Part, index: number): boolean =>
    (metadata.get('split.no')?.value ?? 0) === index && alignment === parts[0]?.alignment;
  if (!parts.every(inPlace)) damaged(where, 'has parts that do not belong together');
  return parts;
}

/** The first part's metadata, and every part's tensors at their new offsets. */
function joinHeaders(first: Part, parts: Part[], spans: CopyPlan['spans']): Buffer {
  const keys = [...first.metadata].filter(([key]) => !key.startsWith('split.'));
  let base = 0;
  const tensors = parts.flatMap((part, index) => {
    const entries = part.tensors.map(({ encoded, offset }) => {
      const entry = Buffer.from(encoded);
      entry.writeBigUInt64LE(BigInt(base + offset), entry.length - 8);
      return entry;
    });
    base += spans[index]?.bytes ?? 0;
    return entries;
  });
  const counts = Buffer.alloc(24);
  counts.write('GGUF');
  counts.writeUInt32LE(3, 4);
  counts.writeBigUInt64LE(BigInt(tensors.length), 8);
  counts.writeBigUInt64LE(BigInt(keys.length), 16);
  const header = Buffer.concat([counts, ...keys.map(([, { encoded }]) => encoded), ...tensors]);
  return Buffer.concat([header], aligned(header.length, first.alignment));
}
