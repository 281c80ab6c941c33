// Bodies of `module top(input clk, input [3:0] a, b, output [7:0] y)`, where synthesis and
// simulation part. An x reaches `y` unchanged or not at all, so one text serves both readers.

//: full_case holds the rest
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) (* full_case *) case (a[1:0]) 0: q <= b; 1: q <= a; endcase

//: a comment across lines
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) casez (a) /* synopsys
parallel_case */ 4'b???1: q <= 1; 4'b??1?: q <= 2; endcase

//: an x in a case item
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) case (a) 4'b1x0x: q <= 1; 4'bzzz1, 8: q <= 2; default: q <= b; endcase

//: a wildcard from a parameter
localparam P = 4'b1??0;
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) casez (a) P: q <= 1; {2'b0?, 2'b?1}: q <= 2; endcase

//: === with an x
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) q <= {a === 4'bx, a !== 4'b000x, b === 4'bz};

//: ifdef SYNTHESIS
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) 
`ifdef SYNTHESIS
q <= 1;
`elsif YOSYS
q <= 2;
`else
q <= a;
`endif

//: a hint from a macro
`define HINT (* parallel_case *)
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) `HINT case (1'b1) a[0]: q <= 1; a[1]: q <= 2; endcase

//: an init attribute
(* init = 1 *) reg p;
always @(posedge clk) p <= 1;
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) if (p) q <= 9; else q <= q + 1;

//: a start value of a combinational reg
reg [7:0] p = 7;
reg [7:0] q = 2;
assign y = q;
always @(posedge clk) q <= p + a;
always @* p = {a, b};

//: an x in a multiplexer
assign y = a[0] ? b : 8'bx;

//: a register that is set once
reg [7:0] q;
assign y = q;
always @(posedge clk) if (a > 12) q <= 255;

//: division by zero
assign y = {b / a[1:0], b % a[1:0]};

//: a bit beyond a vector
assign y = {b[a], b[a +: 3], b[a -: 4]};

//: a power of two
assign y = 2 ** a;

//: a memory read past its end
reg [7:0] m [0:3];
integer i;
initial for (i = 0; i < 4; i = i + 1) m[i] = 9 + i;
assign y = m[a];

//: a sum as an index
reg [7:0] m [0:3];
always @(posedge clk) m[a[1:0] + 1] <= b;
assign y = m[b[1:0] + 2];

//: an index in an index
reg [7:0] m [3];
reg [1:0] n [2:3];
initial begin n[2] = 3; n[3] = 1; end
always @(posedge clk) begin n[a] <= b; m[b[1:0]] <= a; end
assign y = m[n[{1'b1, a[0]}]];

//: a read after a blocking write
reg [7:0] m [0:4];
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) begin m[a] = b; q <= m[b]; end

//: a read during a write
reg [7:0] m [0:2];
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) begin m[a[1:0]] <= b; m[b[1:0]] <= a; q <= m[a[1:0]]; end

//: bytes of a word
reg [7:0] m [0:1];
always @(posedge clk) m[a[0]][a[1] * 4 +: 4] <= b;
assign y = m[b[0]];

//: an array of wires
wire [3:0] w [1:3];
genvar i;
for (i = 1; i < 4; i = i + 1) begin : g assign w[i] = b + i; end
assign y = {4'd0, w[a]};

//: a packed array
logic [2:0][3:0] p;
assign p = {a, b, ~a};
assign y = {4'd0, p[b[1:0]]};

//: a type of its own
typedef logic [7:0] word;
word m [0:2], u;
always @(posedge clk) begin m[0] <= a; m[2] <= b; end
assign y = m[a];

//: a state machine
reg [1:0] s = 3;
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) begin q <= s; case (s) 0: s <= a[0]; 1: s <= 2; default: s <= 0; endcase end

//: a full list of events
reg [7:0] q;
integer i;
assign y = q;
always @(a or b) for (i = 0; i < 8; i = i + 1) q[i] = a[i % 4] ^ b[i / 2];

//: a function
function [7:0] f(input [3:0] x); f = x * b; endfunction
reg [7:0] q;
assign y = q; always_comb q = f(a);

//: a task
task t(input [3:0] x, output [7:0] z); z = x * x; endtask
reg [7:0] q, r;
assign y = q;
always @(a) begin t(a, r); q = r; end

//: a reset from a register
reg r = 0;
always @(posedge clk) r <= a[0];
reg [7:0] q = 1;
assign y = q;
always @(posedge clk or posedge r) if (r) q <= 5; else q <= q + b;

//: messages
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) begin q <= a; $display("(* // %d", $time); if (a > 15) $finish; end

//: a word of two packed ranges
logic [1:0][3:0] m [0:2];
initial begin m[0] = 8'h12; m[1] = 8'h34; m[2] = 8'h56; end
assign y = {4'd0, m[a[1:0]][b[0]]};

//: bits of an ascending word
localparam FIRST = 1;
reg [FIRST:8] m [1:3], n [0:1];
initial begin m[1] = 8'h1d; m[2] = 8'h72; m[3] = 8'hc9; n[1] = 8'h4e; end
assign y = {m[a][2:5], m[a][b], m[2][1 +: 2], n[1][8]};

//: an array in a function
function [7:0] pick(input [3:0] at, value);
  reg [3:0] t [0:2];
  begin t[0] = value; t[1] = ~value; t[2] = 7; pick = {4'd0, t[at]}; end
endfunction
assign y = pick(a, b);

//: an array in a generate block
for (genvar i = 0; i < 2; i = i + 1) begin : half
  reg [3:0] m [0:2];
  always @(posedge clk) m[a] <= b + i;
  assign y[4 * i +: 4] = m[b[2:0]];
end

//: an array that is never written in part
reg [7:0] m [0:5];
always @* begin m[1] = a; m[4] = b; end
assign y = m[a[2:0]];

//: an array of integers
integer m [0:2], k;
initial for (k = 0; k < 3; k = k + 1) m[k] = -3 - 5 * k;
assign y = {m[a[1:0]][3:0], m[1][b +: 4]};

//: an index in a variable
reg [7:0] m [0:3];
reg [7:0] q = 0;
reg [2:0] k;
assign y = q;
always @(posedge clk) begin k = 5; m[k] = 1; k = a; m[k] = b; q <= m[b[1:0]]; end

//: wired logic
wor [3:0] o;
wand [3:0] n;
assign o = a, o = b, n = a, n = b;
assign y = {o, n};

//: a case on a signed value
reg [7:0] q;
assign y = q;
always @* case ($signed(a)) -1: q = 1; 3'sb110: q = 2; 7: q = 3; default: q = b; endcase

//: a full case with no default
reg [7:0] q;
assign y = q;
always @* casez (a[1:0]) 2'b?1: q = 1; 2'b10: q = b; 2'b00: q = a; endcase

//: a variable that a clocked block keeps
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) begin : keeps reg [7:0] t; q <= t; if (a[0]) t = b; end

//: a later start value wins
reg [7:0] m [0:2];
integer i;
initial begin for (i = 0; i < 3; i = i + 1) m[i] = 1; m[1] = 7; m[3] = 9; m[2][3:0] = 4; end
assign y = m[a];

//: a message that only a simulator sees
reg [7:0] q = 0;
assign y = q;
always @(posedge clk) q <= #1 a;
// synopsys translate_off
initial $display("start");
always @(posedge clk) if (a > 15) $error("too large");
// synopsys translate_on

//: a variable built in steps
reg [7:0] q, t;
integer i;
assign y = q;
always @(a or b[3:0]) begin
  for (i = 0; i < 8; i = i + 1) t[i] = a[i % 4];
  t = t + b[3:0];
  if (a[0]) q = t; else if (a[1]) q = 1; else q = 2;
  q = q ^ 5;
end

//: a task that reads what its block has assigned
task t(input [7:0] x, output [7:0] z); z = x + 1; endtask
reg [7:0] q, r;
assign y = q;
always @(posedge clk) begin r <= a; t(r, q); end
initial begin q = 0; r = 0; end

//: one counter for several blocks
integer i;
reg [3:0] d [0:2];
reg [3:0] p, q = 0;
assign y = {p ^ d[2], q};
initial for (i = 0; i < 3; i = i + 1) d[i] = 15;
always @(posedge clk) begin d[0] <= a; for (i = 1; i < 3; i = i + 1) d[i] <= d[i - 1]; end
always @(posedge clk) if (b[0]) for (i = 0; i < 4; i = i + 1) q[i] <= a[3 - i];
always @(b) begin p = 0; for (i = 0; i < 4; i = i + 1) p = p + b[i]; end

//: a counter has its own width and sign
reg [7:0] q;
reg [2:0] i;
reg signed [3:0] s;
assign y = q;
always @* begin
  q = 0;
  for (i = 0; i < 3; i = i + 1) q = q * 3 + {a, i} + (~i >> 2) + ($signed(b) < i);
  for (s = 2; s > -3; --s) q = q * 3 + {a, s} + ($signed(b) < s);
  for (logic [3:0] k = 1; k != 8; k <<= 1) q = q * 3 + {b, k};
end

//: a narrow counter in a constant function, and a genvar of its name
function [3:0] f(input [3:0] v);
  reg [2:0] k;
  for (k = 0; k < 4; k = k + 1) f[k] = v[3 - k];
endfunction
localparam K = f(3);
assign y[7:4] = f(a) ^ K;
genvar k;
for (k = 0; k < 4; k = k + 1) assign y[k] = b[3 - k];

//: a table from real numbers
reg [7:0] m [0:7];
integer i;
initial for (i = 0; i < 8; i = i + 1) m[i] = 100 + 90 * $sin(i * 0.7);
assign y = m[a[2:0]] + b * $rtoi(0.75 * 4);
