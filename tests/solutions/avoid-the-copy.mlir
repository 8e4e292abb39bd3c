func.func @swap_ends(%x: tensor<6xf32>) -> tensor<6xf32> {
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %empty = tensor.empty() : tensor<6xf32>
  %exp = linalg.exp ins(%x : tensor<6xf32>) outs(%empty : tensor<6xf32>) -> tensor<6xf32>
  %first = tensor.extract %exp[%c0] : tensor<6xf32>
  %last = tensor.extract %exp[%c5] : tensor<6xf32>
  %half_done = tensor.insert %last into %exp[%c0] : tensor<6xf32>
  %swapped = tensor.insert %first into %half_done[%c5] : tensor<6xf32>
  %y = linalg.sqrt ins(%swapped : tensor<6xf32>) outs(%swapped : tensor<6xf32>) -> tensor<6xf32>
  return %y : tensor<6xf32>
}
