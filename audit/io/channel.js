// A Deno child's side of the messages that child.py describes.
const { stdin, stdout, exit } = Deno;
const NEWLINE = 10;
let pending = new Uint8Array(0);

function readInto(bytes) {
  const count = stdin.readSync(bytes);
  if (count === null) exit(0);
  return count;
}

function readLine() {
  const decoder = new TextDecoder();
  let line = "";
  while (!pending.includes(NEWLINE)) {
    line += decoder.decode(pending, { stream: true });
    const chunk = new Uint8Array(65536);
    pending = chunk.subarray(0, readInto(chunk));
  }
  return line + decoder.decode(read(pending.indexOf(NEWLINE) + 1));
}

function read(size) {
  const bytes = new Uint8Array(size);
  let filled = Math.min(size, pending.length);
  bytes.set(pending.subarray(0, filled));
  pending = pending.subarray(filled);
  while (filled < size) filled += readInto(bytes.subarray(filled));
  return bytes;
}

function write(bytes) {
  for (let written = 0; written < bytes.length;) written += stdout.writeSync(bytes.subarray(written));
}

/** Each command takes the request and its bytes. It gives the reply's fields, then any typed arrays. */
export async function serve(commands) {
  for (;;) {
    const request = JSON.parse(readLine());
    const command = request.command === "ready" ? () => [{}] : commands[request.command];
    const [fields, ...arrays] = await command(request, ...request.sizes.map(read));
    const sizes = arrays.map((array) => array.byteLength);
    write(new TextEncoder().encode(JSON.stringify({ ...fields, sizes }) + "\n"));
    for (const array of arrays) write(new Uint8Array(array.buffer));
  }
}
