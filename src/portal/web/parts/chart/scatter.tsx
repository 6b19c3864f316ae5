import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { type ChartProps, Plot, MARGINS, FigureTable, useWidth } from './frame';
import { type Label, placeLabels, shortenNames } from './labels';
import { linearScale } from './scale';

interface ScatterProps extends ChartProps {
  /** `range` is drawn as a bar through the point. Where names do not fit, `rank` stands alone. */
  points: { x: number; y: number; range: [number, number]; rank: number; name: string }[];
}

const [LEAST_HEIGHT, MOST_HEIGHT, HEIGHT_PER_POINT] = [320, 640, 26];
/** The room that a rank needs, in square pixels, so that even a crowd has enough. */
const AREA_PER_POINT = 1200;
const [LEAST_CHARACTERS, WIDTH_PER_CHARACTER] = [14, 28];

export function ScatterChart({ points, ...chart }: ScatterProps): VNode {
  const [box, width] = useWidth();
  const height = Math.max(
    LEAST_HEIGHT,
    Math.min(MOST_HEIGHT, MARGINS.top + MARGINS.bottom + points.length * HEIGHT_PER_POINT),
    Math.ceil((points.length * AREA_PER_POINT) / width),
  );
  const area = { left: MARGINS.left, right: width, top: 18, bottom: height - MARGINS.bottom };
  const ends = points.flatMap(({ range }) => range);
  const x = linearScale(Math.max(...points.map((at) => at.x)), area.left, width - MARGINS.right);
  const y = linearScale(Math.max(...ends), area.bottom, MARGINS.top, Math.min(...ends));
  const placed = points.map((at) => ({ ...at, x: x.place(at.x), y: y.place(at.y) }));

  const labels = useMemo((): Label[] => {
    const names = shortenNames(
      points.map(({ name }) => name),
      Math.max(LEAST_CHARACTERS, Math.floor(width / WIDTH_PER_CHARACTER)),
    );
    const named = placed.map((at, index) => ({ ...at, text: `${at.rank}. ${names[index]}` }));
    const ranked = placed.map((at) => ({ ...at, text: String(at.rank), isLeft: false }));
    return placeLabels(named, area) ?? placeLabels(ranked, area) ?? ranked;
  }, [JSON.stringify(points), width]);

  return (
    <div class="chart scatter" ref={box}>
      <Plot {...chart} {...{ x, y, width, height }}>
        {placed.map((at, index) => (
          <g class="series series-0">
            <line x1={at.x} x2={at.x} y1={y.place(at.range[0])} y2={y.place(at.range[1])} />
            <path d={`M${at.x} ${at.y}L${labels[index]?.x} ${labels[index]?.y}`} />
          </g>
        ))}
        <g class="series series-0">
          {placed.map((at) => (
            <circle cx={at.x} cy={at.y} r={5}>
              <title>{`${at.rank}. ${at.name}`}</title>
            </circle>
          ))}
        </g>
        {labels.map(({ x, y, text, isLeft }) => (
          <text class={isLeft ? 'name last' : 'name'} x={x + (isLeft ? -2 : 2)} y={y + 4}>
            {text}
          </text>
        ))}
      </Plot>
      <FigureTable {...chart} />
    </div>
  );
}
