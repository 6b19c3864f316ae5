import { toolTemplate } from '../../chat/template/source';
import type { Config } from '../../config';
import type { Engine } from '../../engines';
import type { InspectedModel } from '../findings';

/**
 * Whether a model's service gets its chat template. That does not depend on the formatter, so that
 * all versions of a model share one service. This runs the engine, so `paddock check` leaves it out.
 */
export async function checkToolCalls(
  engine: Engine,
  { facts, template }: InspectedModel,
  config: Config,
): Promise<{ parses_tool_calls: boolean; notes: string[] }> {
  const source = toolTemplate(facts.tokenizer);
  if (source === undefined) return { parses_tool_calls: false, notes: [] };
  const why = await engine.whyNoToolCalls(source, config, facts.tokenizer);
  const note = `The model cannot call tools: ${engine.name} cannot use its chat template (${why}).`;
  return { parses_tool_calls: !why, notes: why && template?.lists_tools ? [note] : [] };
}
