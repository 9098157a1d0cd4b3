// The build replaces this module with a bundle, which loads in a quarter of the time that the package takes.
export { isMap, isPair, isSeq, LineCounter, parse, parseDocument, stringify, visit } from 'yaml';
