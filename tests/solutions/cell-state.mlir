func.func @cell_state(%c: tensor<4xf32>, %f: tensor<4xf32>, %i: tensor<4xf32>, %g: tensor<4xf32>)
    -> tensor<4xf32> {
  %forget = stablehlo.logistic %f : tensor<4xf32>
  %kept = stablehlo.multiply %forget, %c : tensor<4xf32>
  %input = stablehlo.logistic %i : tensor<4xf32>
  %candidate = stablehlo.tanh %g : tensor<4xf32>
  %added = stablehlo.multiply %input, %candidate : tensor<4xf32>
  %state = stablehlo.add %kept, %added : tensor<4xf32>
  return %state : tensor<4xf32>
}
