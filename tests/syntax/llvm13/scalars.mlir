// Each result is mixed into a running hash, so a wrong op changes the answer.
func private @mix(%hash: i32, %x: i32) -> i32 {
  %factor = constant 31 : i32
  %prime = constant 999983 : i32
  %scaled = muli %hash, %factor : i32
  %sum = addi %scaled, %x : i32
  %next = remi_unsigned %sum, %prime : i32
  return %next : i32
}
func private @integers(%h0: i32, %a: i32, %b: i32) -> i32 {
  %r0 = addi %a, %b : i32
  %h1 = call @mix(%h0, %r0) : (i32, i32) -> i32
  %r1 = subi %a, %b : i32
  %h2 = call @mix(%h1, %r1) : (i32, i32) -> i32
  %r2 = muli %a, %b : i32
  %h3 = call @mix(%h2, %r2) : (i32, i32) -> i32
  %r3 = and %a, %b : i32
  %h4 = call @mix(%h3, %r3) : (i32, i32) -> i32
  %r4 = or %a, %b : i32
  %h5 = call @mix(%h4, %r4) : (i32, i32) -> i32
  %r5 = xor %a, %b : i32
  %h6 = call @mix(%h5, %r5) : (i32, i32) -> i32
  %r6 = divi_signed %a, %b : i32
  %h7 = call @mix(%h6, %r6) : (i32, i32) -> i32
  %r7 = divi_unsigned %a, %b : i32
  %h8 = call @mix(%h7, %r7) : (i32, i32) -> i32
  %r8 = ceildivi_signed %a, %b : i32
  %h9 = call @mix(%h8, %r8) : (i32, i32) -> i32
  %r9 = floordivi_signed %a, %b : i32
  %h10 = call @mix(%h9, %r9) : (i32, i32) -> i32
  %r10 = remi_signed %a, %b : i32
  %h11 = call @mix(%h10, %r10) : (i32, i32) -> i32
  %r11 = remi_unsigned %a, %b : i32
  %h12 = call @mix(%h11, %r11) : (i32, i32) -> i32
  %r12 = shift_left %a, %b : i32
  %h13 = call @mix(%h12, %r12) : (i32, i32) -> i32
  %r13 = shift_right_signed %a, %b : i32
  %h14 = call @mix(%h13, %r13) : (i32, i32) -> i32
  %r14 = shift_right_unsigned %a, %b : i32
  %h15 = call @mix(%h14, %r14) : (i32, i32) -> i32
  return %h15 : i32
}
func @main() -> f32 {
  %a = constant -103 : i32
  %b = constant 5 : i32
  %h0 = call @integers(%b, %a, %b) : (i32, i32, i32) -> i32
  %mix = constant @mix : (i32, i32) -> i32
  %byte = trunci %a : i32 to i8
  %signed = sexti %byte : i8 to i32
  %unsigned = zexti %byte : i8 to i32
  %h1 = call_indirect %mix(%h0, %signed) : (i32, i32) -> i32
  %h2 = call @mix(%h1, %unsigned) : (i32, i32) -> i32
  %x = constant -2.5 : f32
  %up = ceilf %x : f32
  %down = floorf %x : f32
  %size = absf %down : f32
  %fused = fmaf %up, %size, %x : f32
  %sign = copysign %fused, %size : f32
  %rest = remf %sign, %size : f32
  %wide = fpext %rest : f32 to f64
  %narrow = fptrunc %wide : f64 to f32
  %lanes = splat %narrow : vector<4xf32>
  %total = vector.reduction "add", %lanes : vector<4xf32> into f32
  %whole = fptosi %total : f32 to i32
  %below = cmpi slt, %a, %b : i32
  %chosen = select %below, %whole, %a : i32
  cond_br %below, ^choose, ^done(%a : i32)
^choose:
  switch %b : i32, [
    default: ^done(%b : i32),
    5: ^done(%chosen : i32)
  ]
^done(%last: i32):
  %h3 = call @mix(%h2, %last) : (i32, i32) -> i32
  %answer = uitofp %h3 : i32 to f32
  return %answer : f32
}
