// Builds the binary that the tests run, unless RIFFLE names one.
import { execFileSync } from "node:child_process";
import { binary, root } from "./riffle.js";

if (!process.env.RIFFLE) execFileSync("go", ["build", "-o", binary, "."], { cwd: root, stdio: "inherit" });
