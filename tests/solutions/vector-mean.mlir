func.func @vector_mean(%x: memref<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0.0 : f32
  %zeros = arith.constant dense<0.0> : vector<8xf32>
  %n = memref.dim %x, %c0 : memref<?xf32>
  %lanes = scf.for %i = %c0 to %n step %c8 iter_args(%sums = %zeros) -> (vector<8xf32>) {
    %chunk = vector.transfer_read %x[%i], %zero : memref<?xf32>, vector<8xf32>
    %next = arith.addf %sums, %chunk : vector<8xf32>
    scf.yield %next : vector<8xf32>
  }
  %total = vector.reduction <add>, %lanes : vector<8xf32> into f32
  %whole = arith.index_cast %n : index to i32
  %count = arith.sitofp %whole : i32 to f32
  %mean = arith.divf %total, %count : f32
  return %mean : f32
}
