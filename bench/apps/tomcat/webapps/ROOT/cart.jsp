<%@ page import="java.util.*" %>
<%
    if (request.getParameter("fill") != null) {
        Map<String, List<Integer>> cart = new TreeMap<>();
        for (int item = 0; item < 8; item++) {
            cart.put("item " + item, new ArrayList<>(List.of(item, 1000 + item)));
        }
        session.setAttribute("cart", cart);
    }
%>
<p>Your cart: ${sessionScope.cart}
