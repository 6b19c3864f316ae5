import { sortedIndexes } from '../../src/portal/web/pages/compare/order';
import { groupsOf } from '../../src/portal/web/pages/leaderboard/standings';
import { boxOf, overlap, placeLabels, shortenNames } from '../../src/portal/web/parts/chart/labels';
import { linearScale } from '../../src/portal/web/parts/chart/scale';

test('a scale of ratings starts near the lowest, not at zero', () => {
  const { ticks, place } = linearScale(1180, 0, 400, 830);
  expect(ticks).toEqual([800, 900, 1000, 1100, 1200]);
  expect(place(900)).toBe(100);
});

test('labels of points in one place cover no other, until there is no room for them all', () => {
  const area = { left: 0, right: 300, top: 0, bottom: 100 };
  const crowd = (length: number) => Array.from({ length }, () => ({ x: 295, y: 50, text: 'name' }));
  const boxes = placeLabels(crowd(10), area).map((label) => boxOf(label));
  for (const box of boxes) {
    expect(boxes.filter((other) => overlap(box, other))).toEqual([box]);
    expect(box.right).toBeLessThanOrEqual(area.right);
  }
  expect(placeLabels(crowd(40), area)).toBeUndefined();
});

test('a long name keeps what tells it from the names that start alike', () => {
  const names = {
    'huggingfacetb-smollm2-1_47351_v12': 'huggingfac…v12',
    'huggingfacetb-smollm2-1_47351_v9': 'huggingface…v9',
    'Tuned (temperature 0.7, top_p 0.9, top_k 40)': 'Tuned …0.7 0.9',
    'Tuned (temperature 1.1, top_p 1, top_k 40)': 'Tuned (t…1.1 1',
    Short: 'Short',
  };
  expect(shortenNames(Object.keys(names), 14)).toEqual(Object.values(names));
});

test('a column sorts by number or verdict, with empty cells last in both directions', () => {
  const cells = ['-', '990 (900 to 1080)', 'default', '1010 (950 to 1070)'];
  expect(sortedIndexes(cells, 'ascending')).toEqual([1, 3, 2, 0]);
  expect(sortedIndexes(cells, 'descending')).toEqual([3, 1, 2, 0]);
  expect(sortedIndexes(['suspect', 'broken', 'healthy'], 'descending')).toEqual([2, 0, 1]);
});

test('groups that have never met are ranked apart, without the unrated', () => {
  const rated = [2, 1, 2].map((group, name) => ({ name, group, rating: 0, interval: [-1, 1] }));
  const groups = groupsOf([...rated, { name: 3, group: null, rating: null, interval: null }]);
  expect(groups.map((rows) => rows.map(({ name }) => name))).toEqual([[1], [0, 2]]);
});
