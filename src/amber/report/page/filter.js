// From what was typed to a test of a record. Every word must hold. A word is a whole cell if any record has such a
// cell, so that bin_1 is not bin_10; or a limit such as >90, 50-90 or n50>=5000; or else a part of a cell.
function recordFilter(text, columns, records, usualKey) {
  const cellsOf = (record) => columns.filter(({ format }) => !format).map(({ key }) => `${record[key] ?? ""}`.toLowerCase());
  const whole = new Set(records.flatMap(cellsOf));
  const tidy = text.trim().toLowerCase();
  const words = whole.has(tidy) ? [tidy] : tidy.replace(/([<>]=?)\s+/g, "$1").split(/\s+/);
  const tests = words.filter(Boolean).map((word) => {
    if (whole.has(word)) return (record) => cellsOf(record).includes(word);
    return limitTest(word, columns, usualKey) ?? ((record) => cellsOf(record).some((cell) => cell.includes(word)));
  });
  return (record) => tests.every((test) => test(record));
}

// Limits are in the units that the table shows. A column goes by the start of its heading or of its key.
function limitTest(word, columns, usualKey) {
  const [, name, sign, first, last] = word.match(/^(.*?)([<>]=?|=|^)(\d*\.?\d+)(?:[-–](\d*\.?\d+))?%?$/) ?? [];
  const column = columns.find(({ heading, key, format }) =>
    format && (name ? [heading.toLowerCase(), key].some((each) => each.startsWith(name)) : key === usualKey));
  if (!column || !(sign || last)) return null;
  const holds = {
    "<": (value) => value < first, "<=": (value) => value <= first,
    ">": (value) => value > first, ">=": (value) => value >= first,
  }[sign] ?? ((value) => value >= first && value <= (last ?? first));
  return (record) => record[column.key] != null && holds(record[column.key] * (column.scale ?? 1));
}
