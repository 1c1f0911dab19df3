import torch
from kit import check


def test_either_side_may_be_ragged():
    def multiply(matrix, stack, ends):
        matrix, stack = matrix.bfloat16(), stack.bfloat16()
        pairs = [(matrix, stack), (stack, matrix), (matrix, matrix)]
        products = [torch._grouped_mm(left, right, ends) for left, right in pairs]
        return [each.float() for each in (*products, torch._grouped_mm(stack, stack))]

    def sample(*ends):
        matrix, stack = torch.randint(-3, 4, (16, 16)), torch.randint(-3, 4, (3, 16, 16))
        return matrix.float(), stack.float(), torch.tensor(ends, dtype=torch.int32)

    check(multiply, *sample(8, 8, 16), others=[sample(0, 8, 16)])
