import type { GenerationParams } from '../chat/generation';
import { DEFAULT_ENGINE, ENGINE_NAMES, type EngineName, ENGINES } from '../engines';
import { refuseProblems, show } from '../platform/input/problems';
import type { QuantizationChoice } from '../quantizer/model';

interface Asked {
  engine?: EngineName;
  platform?: unknown;
  quantization?: QuantizationChoice;
  model_file?: string;
  generation_params: GenerationParams;
}

export function engineNamed(name: unknown): EngineName | undefined {
  return ENGINE_NAMES.find((one) => typeof name === 'string' && one === name.trim().toLowerCase());
}

/** Which engine serves a submission, and at which type. Refuses what that engine cannot do. */
export function chooseEngine(
  asked: Asked,
  operatorsDefault?: string,
): { engine?: EngineName; quantization: QuantizationChoice } {
  const { quantization, model_file, generation_params } = asked;
  const takes = (name: EngineName): boolean =>
    !quantization || quantization === 'auto' || ENGINES[name].types.includes(quantization);
  const usual = engineNamed(operatorsDefault) ?? DEFAULT_ENGINE;
  // A submission that was written for the only engine of the first release keeps its meaning.
  const implied = !model_file && takes(usual) ? usual : DEFAULT_ENGINE;
  const named = asked.engine ?? engineNamed(asked.platform);
  const name = named ?? implied;
  const engine = ENGINES[name];

  const problems = engine
    .unhonoured(generation_params)
    .map(
      ([key, why]) =>
        `generation_params.${key} cannot be honoured: ${why}. Remove it, or set engine: ${DEFAULT_ENGINE}.`,
    );
  if (!takes(name)) {
    problems.push(
      `quantization is ${show(quantization)}, which ${name} does not serve. Use one of ` +
        `${[...engine.types, 'auto'].join(', ')}, or set engine: ${ENGINE_NAMES.find(takes)}.`,
    );
  }
  if (model_file && name !== DEFAULT_ENGINE) {
    problems.push(
      `model_file is a GGUF file, which ${name} does not serve. Set engine: ${DEFAULT_ENGINE}.`,
    );
  }
  if (problems.length > 0) refuseProblems(problems);
  return {
    ...((named ?? name !== DEFAULT_ENGINE) && { engine: name }),
    quantization: quantization ?? engine.types[0],
  };
}
