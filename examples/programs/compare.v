// The sum of two 32-bit numbers, and whether the first is greater.
module compare(input [31:0] a, b, output [31:0] sum, output greater);
  assign sum = a + b;
  assign greater = a > b;
endmodule
