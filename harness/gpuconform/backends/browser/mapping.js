// wgpu-py's ways to read and write a mapping, which unlike getMappedRange may overlap.
"use strict";

class Mapping {
  constructor(buffer, offset, size) {
    this.buffer = buffer;
    this.start = offset;
    this.end = offset + (size ?? Math.max(0, buffer.size - offset));
    this.ranges = [];
  }

  take(offset, size) {
    const memory = this.buffer.getMappedRange(offset, size);
    this.ranges.push({ start: offset ?? 0, memory });
    return memory;
  }

  // Arrays that together cover a range. One that breaks a rule is left for the browser to refuse.
  pieces(offset, size) {
    offset ??= this.start;
    size ??= Math.max(0, this.end - offset);
    const end = offset + size;
    const regular = offset % 8 === 0 && size % 4 === 0 && offset >= this.start && end <= this.end;
    if (!regular || size <= 0 || this.buffer.mapState !== "mapped") {
      return [new Uint8Array(this.take(offset, size))];
    }
    const pieces = [];
    for (let at = offset; at < end; at += pieces.at(-1).length) {
      const covers = ({ start, memory }) => start <= at && at < start + memory.byteLength;
      if (!this.ranges.some(covers)) {
        // It ends on a multiple of 8, where the next may start.
        const later = this.ranges.map(({ start }) => start).filter((start) => start > at);
        this.take(at, Math.min(end + (end % 8), this.end, ...later) - at);
      }
      const { start, memory } = this.ranges.find(covers);
      pieces.push(new Uint8Array(memory).subarray(at - start, end - start));
    }
    return pieces;
  }

  write(data, offset) {
    let done = 0;
    for (const piece of this.pieces(offset, wholeWords(data.length))) {
      piece.set(data.subarray(done, (done += piece.length)));
    }
  }
}

function wholeWords(size) {
  return Math.ceil(size / 4) * 4;
}
