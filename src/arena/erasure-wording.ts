import type { Erasure } from './types';

export function describeTexts({
  battles,
  feedback,
}: Pick<Erasure, 'battles' | 'feedback'>): string {
  return `${counted(battles, 'battle')} and ${counted(feedback, 'rated chat')}`;
}

/** A sentence a line, for the command and the page. */
export function describeErasure(erasure: Erasure): string[] {
  const { product, battles, feedback, battles_without_user_id: unnamed, files_purged } = erasure;
  const lines = [
    battles + feedback > 0
      ? `Erased the text of ${describeTexts(erasure)} from ${product}. Votes and thumbs stay.`
      : `Found nothing to erase from ${product}. The id and the product must match exactly.`,
  ];
  if (unnamed > 0) {
    lines.push(`Kept ${counted(unnamed, 'battle')} that ${product} sent without a user_id.`);
  }
  if (!files_purged) {
    lines.push("PostgreSQL's files and log hold deleted text until it reuses their space.");
  }
  return lines;
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
