import { text } from 'node:stream/consumers';
import { processDifferences } from './pins.js';

/* Reads a manifest, and prints how this runtime and build differ from it. The supervisor would keep the memory. */

process.stdout.write(JSON.stringify(processDifferences(JSON.parse(await text(process.stdin)))));
