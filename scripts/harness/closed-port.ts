// A port on loopback that belongs to this process, and refuses every connection.
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";

const server = createServer((socket) => socket.unref());
await once(server.listen(0, "127.0.0.1"), "listening");

export const CLOSED_PORT = (server.address() as AddressInfo).port;

// While this connection lasts, the system gives the port to no other server.
connect(CLOSED_PORT, "127.0.0.1").unref();
await once(server, "connection");
server.close();
