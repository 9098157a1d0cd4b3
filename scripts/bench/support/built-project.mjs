import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from './host.mjs';

const sourceFiles = 200;

/** A repository with a real virtualenv and a real CMake build, whose files name it by its absolute path. */
export function makeBuiltProject() {
  const top = scratch();
  mkdirSync(join(top, 'src'));
  const sources = Array.from({ length: sourceFiles }, (_, index) => `src/part${index}.c`);
  for (const [index, path] of sources.entries()) {
    writeFileSync(join(top, path), `#include <stdio.h>\nint part${index}(void) { return puts("${index}"); }\n`);
  }
  const targets = `project(parts C)\nadd_library(parts ${sources.join(' ')})\n`;
  writeFileSync(join(top, 'CMakeLists.txt'), `cmake_minimum_required(VERSION 3.13)\n${targets}`);
  writeFileSync(join(top, '.gitignore'), '.venv\nbuild\n');
  const setUp = `git init -q && git add . && git -c user.name=bench -c user.email=bench@localhost commit -qm Start
                 python3 -m venv .venv
                 cmake -S . -B build && cmake --build build --parallel 2
                 sync`;
  execFileSync('sh', ['-ec', setUp], { cwd: top });
  return top;
}
